"""The refiner's input: both eyes, straightened along a trunk that is a little wrong. See docs/refiner.md."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from .bezier import SAMPLES, basis, evenly, extended, fitter, frame_of
from .bodies import lay_body
from .labels import Animal, DataError, Photo
from .noise import look_up
from .pools import Decoded, Pool, Wardrobe, is_outlined
from .relief import PATCH_LENGTH, Pair, film

COLUMNS, ROWS = 128, 48
# The columns from one tip of the given trunk to the other.
SPAN = 80
# The heights above the ridge at which the right eye is laid on the left, in lengths of the trunk.
LEVELS = np.array([0.14, 0.07, 0, -0.07, -0.14, -0.21, -0.31, -0.45], np.float32)
POINTS = 7
ALONG = (np.arange(COLUMNS) - (COLUMNS - 1) / 2) / SPAN + 0.5
ACROSS = (np.arange(ROWS) - (ROWS - 1) / 2) / SPAN
# Filming costs more than the network does, so each pair serves twice.
GUESSES = 2
# Stereo allows for this share of a body's slant.
SLANT_SHARE = 0.85


class Truth(NamedTuple):
    """Along and across the given trunk, in lengths of it."""

    points: Tensor
    breadth: Tensor
    cut: Tensor
    mask: Tensor


def guessed(line: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The true line with a detector's errors: mostly a few percent, and now and then a quarter of the body."""
    skill = rng.choice([1, 1, 1, 1.7])
    tips = (skill * 0.045 * rng.standard_t(4, 2)).clip([-0.3, -0.2], [0.2, 0.3]) + [0, 1]
    centres, normals = frame_of(line, np.linspace(tips[0], tips[1], SAMPLES))
    sideways = basis() @ (skill * (0.015 * rng.standard_t(4) + rng.standard_t(5, 5) * [0.035, 0.03, 0.04, 0.03, 0.035]))
    return evenly(basis() @ fitter() @ (centres + normals * sideways.clip(-0.18, 0.18)[:, None]), SAMPLES)


def drop_behind_ridge(places: np.ndarray, radius: float, slope: float) -> np.ndarray:
    """As stereo models a body: a tube with round ends, whose axis comes nearer at `slope`."""
    sine = SLANT_SHARE * slope / np.hypot(1, slope)
    cosine = np.sqrt(1 - sine**2)
    centres = np.minimum(np.maximum(places + radius * sine, radius * cosine), places[-1] - radius * cosine)
    ahead = centres - places
    height = ahead * sine / cosine + np.sqrt((radius**2 - ahead**2).clip(0.2 * radius**2))
    return radius - height * (1 - 0.1 * (2 * places / places[-1] - 1) ** 2)


def fitted_ridge(pair: Pair, line: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The disparities that stereo would find along `line`: smooth, and drawn to wherever there is texture."""
    along = np.linspace(-1, 1, SAMPLES)
    seen = look_up(pair.disparity, *line.T[:, None].astype(np.float32))[0]
    places = (along + 1) / 2 * np.linalg.norm(np.diff(line, axis=0), axis=1).sum()
    inner = slice(SAMPLES // 5, -SAMPLES // 5)
    slope = float(np.clip(np.polyfit(places[inner], seen[inner], 1)[0] / pair.parallax, -1.4, 1.4))
    seen += pair.parallax * drop_behind_ridge(places, pair.breadth / 2, slope)
    weights, terms = np.exp(rng.normal(0, 0.6, SAMPLES)) * (np.abs(along) < 0.9), np.vander(along, rng.choice([3, 4]))
    for _ in range(2):
        ridge = terms @ np.linalg.lstsq(terms * weights[:, None], seen * weights)[0]
        weights = weights / (1 + np.square((ridge - seen) / (4 * pair.parallax)))
    return ridge + np.polyval(rng.normal(0, 0.12, 3), along)


def framed(pair: Pair, line: np.ndarray, rng: np.random.Generator) -> tuple[list[np.ndarray], np.ndarray, bool]:
    """Puts the picture's edge near the animal or through it. Gives the eyes, the new `line`, and if it is cut."""
    axis, sign = int(rng.integers(2)), int(rng.choice([-1, 1]))
    edge = (sign * pair.line[:, axis]).max() + PATCH_LENGTH * rng.choice([rng.uniform(-0.45, 0), rng.uniform(0, 0.2)])
    inside = np.flatnonzero(sign * line[:, axis] < edge - PATCH_LENGTH * rng.uniform(0, 0.08))
    if len(inside) < 0.45 * SAMPLES:
        return pair.eyes, line, False
    # A detector may stop short of the edge, or turn and run along it.
    past, gap = rng.choice([0, int(rng.integers(12))]), 1 + PATCH_LENGTH * rng.choice([0, rng.uniform(0, 0.15)])
    line = line[max(inside[0] - past, 0) : inside[-1] + 1 + past].copy()
    line[:, axis] = sign * np.minimum(sign * line[:, axis], edge - gap)
    line = basis() @ fitter() @ line[np.linspace(0, len(line) - 1, SAMPLES).round().astype(int)]
    if np.linalg.norm(line[-1] - line[0]) < 0.3 * PATCH_LENGTH:
        return pair.eyes, guessed(pair.line, rng), False
    # A side of the picture cuts only one eye, and a top or bottom cuts both.
    edges = [edge, edge + rng.normal(0, 5) if axis else np.inf][:: 1 if axis or sign > 0 else -1]
    eyes = []
    for eye, limit in zip(pair.eyes, edges, strict=True):
        kept = (sign * np.minimum(sign * np.arange(eye.shape[1 - axis]), limit)).astype(int)
        eyes.append(eye.take(kept, 1 - axis, mode="clip"))
    return eyes, evenly(line, SAMPLES), bool((sign * pair.line[:, axis]).max() > edge)


def strips(pair: Pair, rng: np.random.Generator) -> tuple[np.ndarray, Truth]:
    eyes, line, cut = pair.eyes, guessed(pair.line, rng), False
    if rng.random() < 0.3:
        eyes, line, cut = framed(pair, line, rng)
    centres, normals = frame_of(line, ALONG)
    x, y = (centres + ACROSS[:, None, None] * normals).transpose(2, 0, 1).astype(np.float32, order="C")
    length = float(np.linalg.norm(normals[0]))
    ridge = extended(fitted_ridge(pair, line, rng)[:, None], ALONG).T
    shifts = (ridge + LEVELS[:, None] * length * pair.parallax).astype(np.float32)
    right = look_up(eyes[1], (x - shifts[:, None]).reshape(-1, COLUMNS), np.tile(y, (len(LEVELS), 1)))
    stack = np.r_[look_up(eyes[0], x, y), right].reshape(-1, ROWS, COLUMNS)

    offsets = pair.line[:, None] - centres
    nearest = np.square(offsets).sum(2).argmin(1)
    offset, normal = offsets[np.arange(SAMPLES), nearest] / length**2, normals[nearest]
    along, across = ALONG[nearest] + (offset * normal[:, ::-1] * [1, -1]).sum(1), (offset * normal).sum(1)
    places = np.linspace(along[0], along[-1], POINTS)
    points = np.c_[places, np.interp(places, np.maximum.accumulate(along), across)]
    truth = (points, pair.breadth / length, cut, look_up(pair.mask, x, y)[::2, ::2])
    return stack, Truth(*(torch.tensor(value, dtype=torch.float32) for value in truth))


class Strips(Dataset[list[tuple[np.ndarray, Truth]]]):
    """Each item depends only on the seed and its index."""

    def __init__(self, photos: list[Photo], close_ups: list[Photo], made_up: float, seed: int) -> None:
        self.pool = Pool(photos, lambda photo: [animal for animal in photo.animals if is_outlined(animal)])
        if not self.pool.photos:
            raise DataError("the refiner needs animals with a trunk, an outline and a breadth, as `label` gives")
        self.beds = [photo for photo in photos if not photo.animals]
        self.pixels, self.wardrobe = Decoded(), Wardrobe(photos + close_ups)
        self.made_up, self.seed = made_up, seed

    def __getitem__(self, index: int) -> list[tuple[np.ndarray, Truth]]:
        rng = np.random.default_rng([self.seed, index])
        staged = self.staged(rng) if self.beds and rng.random() < self.made_up else None
        image, animal = staged or self.photographed(rng)
        pair = film(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), animal, rng)
        return [strips(pair, rng) for _ in range(GUESSES)]

    def photographed(self, rng: np.random.Generator) -> tuple[np.ndarray, Animal]:
        photo, animal = self.pool.draw(rng)
        return self.pixels(photo), animal

    def staged(self, rng: np.random.Generator) -> tuple[np.ndarray, Animal] | None:
        """A made-up body on a real bed. `None` if that place is too dark to show it."""
        bed, side = self.pixels(self.beds[rng.integers(len(self.beds))]), 2 * PATCH_LENGTH
        x, y = (int(rng.integers(max(extent - side, 1))) for extent in bed.shape[1::-1])
        canvas = cv2.resize(bed[y : y + side, x : x + side], (side, side))
        animal = lay_body(canvas, [], "", self.wardrobe.draw(rng), np.full(2, side / 2), PATCH_LENGTH, rng)
        return None if animal is None else (canvas, animal)


def collate_strips(items: list[list[tuple[np.ndarray, Truth]]]) -> tuple[Tensor, Truth]:
    stacks, truths = zip(*(guess for item in items for guess in item), strict=True)
    return torch.from_numpy(np.stack(stacks)), Truth(*map(torch.stack, zip(*truths, strict=True)))
