"""Quartic Bézier curves, as matrices that serve both NumPy and PyTorch."""

from functools import cache
from math import comb

import numpy as np

CONTROL_POINTS = 5
SAMPLES = 50


@cache
def basis(samples: int = SAMPLES) -> np.ndarray:
    """`basis() @ control` gives points at equal steps of t."""
    t = np.linspace(0, 1, samples)
    terms = [comb(4, i) * t**i * (1 - t) ** (4 - i) for i in range(CONTROL_POINTS)]
    return np.stack(terms, 1).astype(np.float32)


@cache
def fitter() -> np.ndarray:
    """`fitter() @ points` gives the least-squares control points of `SAMPLES` points."""
    return np.linalg.pinv(basis())


def arc_length(control: np.ndarray) -> float:
    return float(np.linalg.norm(np.diff(basis() @ control, axis=0), axis=1).sum())


def evenly(points: np.ndarray, count: int) -> np.ndarray:
    """`count` points at equal distances along a polyline."""
    along = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
    return np.stack([np.interp(np.linspace(0, along[-1], count), along, axis) for axis in points.T], 1)
