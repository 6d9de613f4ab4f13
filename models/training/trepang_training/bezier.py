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


def extended(values: np.ndarray, along: np.ndarray) -> np.ndarray:
    """Interpolates rows that are evenly spread from 0 to 1, and goes straight on beyond the ends."""
    last, inner = len(values) - 1, (len(values) - 1) // 6
    slopes = (values[[inner, last]] - values[[0, last - inner]]) * last / inner
    within = np.stack([np.interp(along, np.linspace(0, 1, last + 1), column) for column in values.T], 1)
    return within + np.outer(along.clip(None, 0), slopes[0]) + np.outer((along - 1).clip(0), slopes[1])


def frame_of(line: np.ndarray, along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points `along` a line, and at each a normal as long as the line."""
    heading = extended(line, along + 0.08) - extended(line, along - 0.08)
    length = np.linalg.norm(np.diff(line, axis=0), axis=1).sum()
    return extended(line, along), heading[:, ::-1] * [-1, 1] * length / np.linalg.norm(heading, axis=1, keepdims=True)
