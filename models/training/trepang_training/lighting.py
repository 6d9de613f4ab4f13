"""Sets a made-up thing down on a photo of the bed, in that photo's light and water."""

from dataclasses import dataclass

import cv2
import numpy as np

from .noise import undulation

# In a darker place than this, in grey levels above the water's veil, nothing could be seen.
LEAST_LIGHT = 10


@dataclass
class Thing:
    """Its top left pixel lies at `corner`. `colours` are shares of the light that the bed gives back."""

    corner: np.ndarray
    colours: np.ndarray
    mask: np.ndarray
    # How far it stands off the bed, in pixels. Zero is a flat mark, which has no shading or shadow.
    radius: float


def shading(thing: Thing, towards_lamp: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As if it were round, with a mean of about 1."""
    inset = cv2.distanceTransform((thing.mask > 0.5).astype(np.uint8), cv2.DIST_L2, 5) / thing.radius
    height = cv2.GaussianBlur(thing.radius * np.sqrt(1 - np.square(1 - inset.clip(0, 1))), (0, 0), 1 + thing.radius / 8)
    slope_x, slope_y = (cv2.Sobel(height, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    lamp_x, lamp_y = towards_lamp.tolist()
    facing = (1 - slope_x * lamp_x - slope_y * lamp_y) / np.sqrt(1 + slope_x**2 + slope_y**2)
    return 1 + rng.uniform(0.2, 0.9) * (facing.clip(0) - 0.8)


def set_down(canvas: np.ndarray, thing: Thing, rng: np.random.Generator) -> bool:
    """Gives false, and changes nothing, where it is too dark to see. The thing must lie within the canvas."""
    (x, y), (rows, columns) = thing.corner, thing.mask.shape
    window = canvas[y : y + rows, x : x + columns]
    veil = canvas[::8, ::8].reshape(-1, 3).min(0).astype(np.float32) * rng.uniform(0.45, 1)
    bed = window - veil
    light = (np.array(cv2.mean(bed)[:3], np.float32)).clip(1)
    if light.mean() < LEAST_LIGHT:
        return False
    body = thing.colours * light
    if thing.radius:
        if rng.random() < 0.2:
            body = sanded(body, bed, thing.radius, rng)
        towards_lamp = rng.normal(0, 0.4, 2)
        body = body * shading(thing, towards_lamp, rng)[..., None]
        away = np.c_[np.eye(2), -0.7 * thing.radius * towards_lamp]
        shadow = cv2.warpAffine(thing.mask, away, (columns, rows))
        blur = 2 * round(thing.radius * rng.uniform(0.15, 0.5)) + 3
        bed *= 1 - rng.uniform(0.1, 0.85) * cv2.blur(cv2.blur(shadow, (blur, blur)), (blur, blur))[..., None]
    focus = 0.35 + min(rng.exponential(0.3), 1)
    mask = cv2.GaussianBlur(thing.mask, (0, 0), focus)[..., None]
    body = cv2.GaussianBlur(body.astype(np.float32), (0, 0), 0.7 * focus)
    window[:] = (veil + bed + mask * (body - bed)).clip(0, 255)
    return True


def sanded(body: np.ndarray, bed: np.ndarray, radius: float, rng: np.random.Generator) -> np.ndarray:
    """Many species wear the bed's own sand, but for a few bare patches."""
    size = (bed.shape[1], bed.shape[0])
    grains = bed / (cv2.blur(bed, (7, 7)) + 1).clip(1) * np.array(cv2.mean(bed)[:3], np.float32)
    coat = (2 * undulation(size, max(radius * rng.uniform(0.3, 1), 2), rng) + rng.uniform(0, 3)).clip(0, 0.9)
    return body + coat[..., None] * (grains[::-1, ::-1] * rng.uniform(0.55, 1.0) - body)
