"""Compares results, and prints whether a target was met, in the same way for all benchmarks."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_ERROR = 1e-12

type Outputs = Mapping[str, NDArray[Any]]


def verdict(met: bool, target: str, figure: str) -> str:
    return f"{'met' if met else 'MISSED':<8}{target:<61} {figure}"


def relative_error(ours: Outputs, theirs: Outputs) -> float:
    """Return the largest difference in any output, relative to that output's largest magnitude.

    The result is infinite if there are no outputs, if one is missing, or if a difference is NaN.
    """
    if not ours or ours.keys() != theirs.keys():
        return math.inf
    errors = [
        float(np.abs(ours[name] - expected).max() / (np.abs(expected).max() or 1))
        for name, expected in theirs.items()
    ]
    return math.inf if any(map(math.isnan, errors)) else max(errors)
