"""Smooth noise, and reading a picture between its pixels."""

import cv2
import numpy as np


def look_up(image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def undulation(size: tuple[int, int], wavelength: float, rng: np.random.Generator) -> np.ndarray:
    coarse = rng.standard_normal((int(size[1] / wavelength) + 2, int(size[0] / wavelength) + 2), np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
