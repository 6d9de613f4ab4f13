"""How pictures of each kind of place vary: light, colour, scale and which way is up."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np


def other_water(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Other water, lamps and cameras: cast, saturation, haze, blur and noise."""
    saturation, clarity = rng.uniform(0.4, 1.4), min(rng.uniform(0.4, 1.5), 1.0)
    mix = np.diag(np.exp(rng.normal(0, 0.13, 3) + rng.normal(0, 0.18))) @ (
        saturation * np.eye(3) + (1 - saturation) / 3
    )
    haze = mix @ cv2.mean(image)[:3] * (1 - clarity)
    image = cv2.transform(image, np.c_[mix * clarity, haze])
    if rng.random() < 0.2:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.3), sigmaY=rng.uniform(0.4, 1.3))
    if rng.random() < 0.3:
        noise = rng.standard_normal((*image.shape[:2], 1), np.float32) * rng.uniform(0.5, 3.5)
        image = np.clip(image + noise + 0.5, 0, 255).astype(np.uint8)
    return image


def other_camera(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A lamp's pool of light, another tone curve, a grey sensor, and compression. These also hide a pasted seam."""
    if rng.random() < 0.3:
        pool = np.exp(rng.normal(-0.1, 0.35, (2, 2))).astype(np.float32)
        light = cv2.resize(pool, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        image = cv2.multiply(image, cv2.merge([light] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.4:
        curve = 255 * np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.22) + rng.normal(0, 0.07, 3))
        image = cv2.LUT(image, curve.astype(np.uint8)[None])
    if rng.random() < 0.07:
        image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return recompressed(image, rng) if rng.random() < 0.25 else image


def recompressed(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    _, packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 96))])
    return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))


def other_orchard(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Other varieties too: red turns yellow or green, and the leaves stay as they are."""
    if rng.random() < 0.25:
        redness = cv2.subtract(image[..., 0], image[..., 1])[..., None].astype(np.float32)
        change = np.array([-rng.uniform(0, 0.5), rng.uniform(0.4, 0.95), 0], np.float32)
        image = np.clip(image + redness * change, 0, 255).astype(np.uint8)
    return other_water(image, rng) if rng.random() < 0.7 else image


@dataclass(frozen=True)
class Scene:
    recolour: Callable[[np.ndarray, np.random.Generator], np.ndarray]
    # The least, likeliest and greatest logarithm of the zoom.
    zoom: tuple[float, float, float]
    # Water tints an animal as it tints the bed around it.
    tinted: bool


SCENES = {
    "seabed": Scene(other_water, (-0.6, 0.05, 0.75), tinted=True),
    "orchard": Scene(other_orchard, (-0.85, -0.1, 0.3), tinted=False),
}
