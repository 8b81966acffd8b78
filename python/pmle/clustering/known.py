"""Groups that the caller gives, as numbers in the order of the rows."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from pmle.data.convert import in_row_order
from pmle.data.matrix import Labels
from pmle.inference.groups import MOST_GROUPS, Codes


def group_codes(name: str, groups: Any, n: int, labels: Labels | None) -> tuple[Codes, list[Any]]:
    """Each row's place among the distinct groups, or -1 where none is given; and those groups."""
    import pandas as pd

    rows = pd.Index(list(labels), tupleize_cols=False) if labels else pd.RangeIndex(n)
    if isinstance(groups, Mapping) or (isinstance(groups, pd.Series) and len(groups) != n):
        given = dict(groups.items())
        if strangers := [row for row in given if row not in rows]:
            raise ValueError(f"{name} names {strangers[0]!r}, which is not a row of the data")
        groups = [given.get(row) for row in rows]
    groups = in_row_order(name, groups, n, labels)
    if not hasattr(groups, "__len__") or isinstance(groups, str) or getattr(groups, "ndim", 1) != 1:
        raise TypeError(f"{name} must be a vector, a Series or a mapping from rows to groups")
    if len(groups) != n:
        raise ValueError(f"{name} must have {n} entries, one for each row, not {len(groups)}")
    codes, names = pd.factorize(pd.Series(groups))
    return codes.astype(np.int32), names.tolist()


def given_groups(name: str, groups: Any, n: int, labels: Labels | None, k: int | None) -> Codes:
    """Whole numbers from 0 keep their meaning, with -1 for unknown. Names are numbered in order."""
    codes, names = group_codes(name, groups, n, labels)
    numbered = [group for group in names if isinstance(group, numbers.Real)]
    most = k or min(n, MOST_GROUPS)
    if numbered == names and all(group in range(-1, most) for group in names):
        return np.array([*names, -1], np.int32)[codes]
    kept = np.array([group != -1 for group in names] + [False])
    if kept.sum() > most:
        raise ValueError(f"{name} has {kept.sum()} groups, but there can be at most {most}")
    return np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)[codes]
