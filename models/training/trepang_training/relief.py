"""Drapes a photo of an outlined animal over made-up relief, and films it with two eyes.

Lengths are in samples of the patch that Trepang rectifies, where an animal is about `PATCH_LENGTH` long.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from .bezier import SAMPLES, arc_length, basis, evenly
from .geometry import rotation
from .labels import Animal
from .noise import look_up, undulation

PATCH_LENGTH = 110
# Room around the trunk for a strip that is laid on it badly.
MARGIN = 48
RUBBLE_SHARE = 0.55
SUNK_SHARE = 0.5
PLAIN_SKIN_SHARE = 0.15


@dataclass
class Pair:
    """Everything but `eyes[1]` is as the left eye sees it."""

    eyes: list[np.ndarray]
    disparity: np.ndarray
    # Disparity for each sample of height: the baseline over the range.
    parallax: float
    mask: np.ndarray
    line: np.ndarray
    breadth: float


class Oblique:
    """A view that leans from the vertical. `slant` is how far a ray moves over the bed for each sample of height."""

    def __init__(self, slant: np.ndarray, middle: np.ndarray) -> None:
        self.slant, self.middle = slant, middle
        # The bed is foreshortened by this much in the direction of the lean.
        self.stretch = float(np.sqrt(1 + slant @ slant))
        self.matrix = np.eye(2) + np.outer(slant, slant) / (1 + self.stretch)

    def on_bed(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (xx, xy), (yx, yy) = self.matrix.tolist()
        middle_x, middle_y = self.middle.tolist()
        x, y = x - middle_x, y - middle_y
        return middle_x + xx * x + xy * y, middle_y + yx * x + yy * y

    def in_picture(self, points: np.ndarray) -> np.ndarray:
        return self.middle + (points - self.middle) @ np.linalg.inv(self.matrix)


def any_slant(rng: np.random.Generator) -> np.ndarray:
    """Most cameras are tilted forward, and a wide lens adds to that: up to about 45 degrees."""
    return rotation(rng.uniform(0, 7))[0] * min(abs(rng.normal(0, 0.45)), 1.0)


def rubble(size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Coral and broken shell: lumps as tall as a half-sunk body, with creases between them."""
    lumps = undulation(size, rng.uniform(10, 35), rng)
    lumps = 1.6 * np.abs(lumps) - 1.2 if rng.random() < 0.5 else lumps
    return lumps * rng.uniform(2, 7) + undulation(size, rng.uniform(4, 9), rng) * rng.uniform(0, 2.5)


def seabed(x: np.ndarray, y: np.ndarray, line: np.ndarray, radius: float, rng: np.random.Generator) -> np.ndarray:
    """Uneven, and with stones that may touch the animal, so that not every rise is taken for its body."""
    size = (x.shape[1], x.shape[0])
    bed = undulation(size, 120, rng) * rng.uniform(0, 14) + undulation(size, 22, rng) * rng.exponential(1.2)
    if rng.random() < RUBBLE_SHARE:
        bed += rubble(size, rng)
    for _ in range(rng.choice([0, 0, 0, 1, 1, 3])):
        reach = radius * rng.uniform(0.5, 3)
        centre = line[rng.choice([0, -1, int(rng.integers(SAMPLES))])] + rotation(rng.uniform(0, 7))[0] * (
            reach + radius * rng.uniform(0, 2)
        )
        inside = float(reach**2) - np.square(x - float(centre[0])) - np.square(y - float(centre[1]))
        bed += np.sqrt(inside.clip(0)) * rng.uniform(0.3, 1.2)
    return bed


def first_hit(height: np.ndarray, x: np.ndarray, y: np.ndarray, slant: np.ndarray) -> np.ndarray:
    """The height at which each slanting ray, coming down, first meets the relief."""
    across, down = slant.tolist()
    levels, step = np.linspace(height.min(), height.max(), 6, retstep=True)
    hit = np.full_like(height, levels[0])
    for level in levels[1:-1].tolist():
        hit[look_up(height, x - across * level, y - down * level) >= level] = level
    for halving in range(1, 6):
        higher = hit + float(step) / 2**halving
        hit = np.where(look_up(height, x - across * higher, y - down * higher) >= higher, higher, hit)
    return hit


def film(photo: np.ndarray, animal: Animal, rng: np.random.Generator) -> Pair:
    """`photo` is grey."""
    assert animal.trunk is not None and animal.outline is not None and animal.breadth
    stretch = np.exp(rng.uniform(-0.15, 0.15))
    linear = rotation(rng.uniform(0, 7)) @ np.diag([stretch * rng.choice([-1, 1]), 1]) @ rotation(rng.uniform(0, 7))
    zoom = PATCH_LENGTH / arc_length(animal.trunk @ linear.T)
    breadth = animal.breadth * zoom * stretch * arc_length(animal.trunk) / arc_length(animal.trunk @ linear.T)
    linear, radius = linear * zoom, float(breadth / 2)
    line = evenly(basis() @ animal.trunk @ linear.T, SAMPLES)[:: rng.choice([-1, 1])]
    shift = MARGIN - line.min(0)
    line, (width, rows) = line + shift, np.ptp(line, axis=0).astype(int) + 2 * MARGIN
    size = (int(width), int(rows))
    matrix = np.c_[linear, shift + linear @ [0.5, 0.5]]
    texture = cv2.warpAffine(photo, matrix, size, flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    texture = cv2.GaussianBlur(texture.astype(np.float32), (0, 0), rng.uniform(0.3, 1.6))
    outline = np.rint(16 * (animal.outline @ linear.T + shift)).astype(np.int32)
    mask = cv2.fillPoly(np.zeros((rows, width), np.uint8), [outline], (1,), shift=4)
    # Most photos are small and much compressed, and a real camera sees finer grain.
    grain = undulation(size, rng.uniform(1.5, 4), rng) * rng.exponential(0.6)
    texture = texture * min(rng.uniform(0.12, 1.3), 1) + grain
    if rng.random() < PLAIN_SKIN_SHARE:
        plain = cv2.mean(texture, mask)[0] * rng.uniform(0.3, 1)
        texture += cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.8) * (plain - texture) * rng.uniform(0.9, 1)

    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(rows, dtype=np.float32))
    chord = line[-1] - line[0]
    (ahead_x, ahead_y), (start_x, start_y) = (2 * chord / (chord @ chord)).tolist(), line[0].tolist()
    along = ((x - start_x) * ahead_x + (y - start_y) * ahead_y - 1).clip(-1.2, 1.2)
    bed = seabed(x, y, line, radius, rng)
    # Some bodies are flat or half buried, some taper to the bed, and some rear.
    plumpness = radius * (rng.uniform(0, 0.6) if rng.random() < 0.12 else rng.uniform(0.7, 1.2))
    taper, rearing = max(rng.uniform(-0.5, 0.6), 0), max(rng.uniform(-0.6, 0.35), 0) * PATCH_LENGTH
    clearance = rng.uniform(-0.1, 1) if rng.random() < SUNK_SHARE else 1
    axis = cv2.blur(bed, (45, 45)) + plumpness * (clearance - taper * along**2) + rearing * along.clip(0) ** 2
    inset = np.minimum(cv2.distanceTransform(mask, cv2.DIST_L2, 5) / radius, 1)
    height = np.where(mask > 0, axis + plumpness * np.sqrt(1 - (1 - inset) ** 2), bed)
    # Less light reaches a hollow.
    texture *= np.exp(((height - cv2.blur(height, (25, 25))) * max(rng.uniform(-0.02, 0.05), 0)).clip(-0.7, 0.3))

    parallax = float(np.clip(np.exp(rng.normal(np.log(0.13), 0.45)), 0.03, 0.35))
    camera = Oblique(any_slant(rng), np.array(size) / 2)
    # The bed's far side is farther, and the bed may slope on its own account too.
    tilt_x, tilt_y = (parallax * (rng.normal(0, 0.15, 2) - camera.slant).clip(-1.2, 1.2)).tolist()
    plane = tilt_x * (x - float(width) / 2) + tilt_y * (y - float(rows) / 2)
    rise = parallax * camera.stretch
    left = (*camera.on_bed(x, y), camera.slant)
    right_x = x + plane / (1 - tilt_x)
    right = (*camera.on_bed(right_x, y + rng.normal(0, 0.15)), camera.slant - camera.matrix[0] * rise / (1 - tilt_x))
    hits = [first_hit(height, *view) for view in (left, right)]
    eyes = [
        look_up(texture, at_x - float(lean[0]) * hit, at_y - float(lean[1]) * hit)
        for (at_x, at_y, lean), hit in zip((left, right), hits, strict=True)
    ]
    slant_x, slant_y = camera.slant.tolist()
    seen_mask = look_up(mask.astype(np.float32), left[0] - slant_x * hits[0], left[1] - slant_y * hits[0])
    seen_line = camera.in_picture(line + camera.slant * look_up(axis, *line.T[:, None].astype(np.float32)).T)
    return Pair(exposed(eyes, rng), plane + rise * hits[0], parallax, seen_mask, seen_line, breadth)


def exposed(eyes: list[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
    """Each eye has its own gain, lighting, focus, noise and marine snow."""
    size, noise, out = (eyes[0].shape[1], eyes[0].shape[0]), float(np.exp(rng.uniform(-1.2, 0.7))), []
    # A small animal is enlarged, and its noise with it.
    grain = max(rng.uniform(-1, 2), 1)
    for eye in eyes:
        eye = eye * (rng.uniform(0.9, 1.1) + undulation(size, 90, rng) * rng.exponential(0.01))
        for _ in range(rng.poisson(0.6)):
            at = (int(rng.integers(size[0])), int(rng.integers(size[1])))
            cv2.circle(eye, at, int(rng.integers(1, 4)), (float(eye[at[::-1]]) + rng.uniform(10, 110),), cv2.FILLED)
        eye = eye + undulation(size, grain, rng) * noise
        out.append(cv2.GaussianBlur(eye, (5, 5), rng.uniform(0.7, 0.85)))
    return out
