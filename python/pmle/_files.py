"""Writing a file so that a failure never leaves a partial one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def check_writable(path: str | os.PathLike[str]) -> None:
    """Find out before the work, and not after it, that a file cannot be written."""
    file, folder = Path(path), Path(path).resolve().parent
    if file.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if file.exists() and not os.access(file, os.W_OK):
        raise PermissionError(f"cannot write {path}: it is read-only")
    if _is_stream(file):
        return
    if not folder.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {folder}")
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"cannot write {path}: the folder {folder} is read-only")


def check_output(option: str, out: Path | None, inputs: list[Path]) -> None:
    """A command's output, before the work, so that no work and no data are lost."""
    if out is None:
        return
    check_writable(out)
    if out.is_file() and any(path.is_file() and out.samefile(path) for path in inputs):
        raise ValueError(f"{option} {out} would replace an input; choose another name")


def _is_stream(path: Path) -> bool:
    """A pipe or a device, which cannot be replaced."""
    return path.exists() and not path.is_file()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes `path`'s place on success."""
    check_writable(path)
    if _is_stream(Path(path)):
        yield Path(path)
        return
    target = Path(path).resolve()
    scratch = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        if target.exists():
            scratch.touch()
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("ab") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
