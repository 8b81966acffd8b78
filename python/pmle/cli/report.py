"""What a subcommand hands back: the same result for people and for programs."""

import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Report:
    text: str
    data: dict[str, Any]
    exit_code: int = 0

    def to_json(self) -> str:
        return json.dumps(_plain(self.data), indent=2, allow_nan=False)


def _plain(value: Any) -> Any:
    """JSON has no arrays of NumPy's, and no NaN or infinity: those become null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
