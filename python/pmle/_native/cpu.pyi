def levels() -> tuple[str, ...]: ...
def thread_limit() -> int:
    """The most threads that OpenMP's settings allow the calling thread."""

def bound_cores() -> set[int]:
    """The cores to which OpenMP binds its threads; none unless the user asked for binding."""
