"""Augmented training crops. Each depends only on the seed and its index, so a resumed run continues exactly."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from .geometry import fit_scale, rotation, warp
from .labels import Animal, Labelled, Photo
from .loss import Targets
from .paste import paste

Sample = tuple[np.ndarray, list[Animal]]


class Pool:
    """Animals to draw from, photo first, so that a few crowded photos do not fill every batch."""

    def __init__(self, photos: list[Photo], admits: Callable[[Animal], bool]) -> None:
        self.photos = [(photo, animals) for photo in photos if (animals := list(filter(admits, photo.animals)))]

    def draw(self, rng: np.random.Generator) -> tuple[Photo, Animal]:
        photo, animals = self.photos[rng.integers(len(self.photos))]
        return photo, animals[rng.integers(len(animals))]


class Crops(Dataset[Sample]):
    """Square crops at around the scale at which `input_size` shows a photo.

    Most are aimed at an animal of a class with trunks: on a CPU, pixels of bare seabed are the main cost.
    """

    def __init__(self, data: Labelled, input_size: tuple[int, int], side: int, seed: int) -> None:
        self.photos, self.input_size, self.side, self.seed = data.photos, input_size, side, seed
        self.traced = Pool(data.photos, lambda animal: animal.trunk is not None)
        self.outlined = Pool(data.photos, lambda animal: animal.trunk is not None and animal.outline is not None)
        kinds = {animal.kind for _, animals in self.traced.photos for animal in animals} or set(data.classes)
        self.wanted = Pool(data.photos, lambda animal: animal.kind in kinds)

    def __getitem__(self, index: int) -> Sample:
        rng = np.random.default_rng([self.seed, index])
        image, animals = self.mosaic(rng) if rng.random() < 0.35 else self.view((self.side, self.side), rng)
        for _ in range(rng.choice([0, 0, 1, 2]) if self.outlined.photos else 0):
            photo, animal = self.outlined.draw(rng)
            source = photo.pixels()
            paste(image, animals, source, animal, self.zoom(source, rng), rng)
        return recolour(image, rng), animals

    def zoom(self, image: np.ndarray, rng: np.random.Generator) -> float:
        return fit_scale(image, self.input_size) * float(np.exp(rng.triangular(-0.55, 0.1, 0.8)))

    def subject(self, rng: np.random.Generator) -> tuple[Photo, Animal | None]:
        draw = rng.random()
        pool = self.traced if draw < 0.25 else self.wanted
        if draw < 0.75 and pool.photos:
            return pool.draw(rng)
        return self.photos[rng.integers(len(self.photos))], None

    def view(self, size: tuple[int, int], rng: np.random.Generator) -> Sample:
        photo, subject = self.subject(rng)
        image = photo.pixels()
        outlined = subject is not None and subject.outline is not None
        angle = (
            rng.uniform(0, 2 * np.pi) if outlined and rng.random() < 0.5 else rng.choice([0, 0, 0, 1, 2, 3]) * np.pi / 2
        )
        aspect = np.exp(rng.uniform(-0.12, 0.18))
        linear = rotation(angle) @ np.diag([aspect * rng.choice([-1, 1]), 1 / aspect]) * self.zoom(image, rng)
        extent = np.array(image.shape[1::-1])
        aim = rng.uniform(0, 1, 2) * extent if subject is None else (subject.box[:2] + subject.box[2:]) / 2
        inverse = np.linalg.inv(linear)
        centre = aim + inverse @ (rng.uniform(-0.3, 0.3, 2) * size)
        # Stay mostly on the photo; a little padding is what letterboxing shows.
        reach = np.minimum(np.abs(inverse) @ size * rng.uniform(0.36, 0.52), extent / 2)
        centre = np.clip(centre, reach, extent - reach)
        return warp(image, photo.animals, linear, np.array(size) / 2 - linear @ centre, size)

    def mosaic(self, rng: np.random.Generator) -> Sample:
        image, animals = np.empty((self.side, self.side, 3), np.uint8), []
        x, y = (int(cut) for cut in rng.uniform(0.35, 0.65, 2) * self.side)
        for left, right in ((0, x), (x, self.side)):
            for top, bottom in ((0, y), (y, self.side)):
                tile, found = self.view((right - left, bottom - top), rng)
                # Match the first tile's water, or the seams would swamp the local contrast.
                if left or top:
                    tint = (np.array(cv2.mean(image[:y, :x])[:3]) + 8) / (np.array(cv2.mean(tile)[:3]) + 8)
                    tile = cv2.transform(tile, np.diag(tint))
                image[top:bottom, left:right] = tile
                for animal in found:
                    animal.box += [left, top, left, top]
                    if animal.trunk is not None:
                        animal.trunk += [left, top]
                animals += found
        return image, animals


def recolour(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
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


def collate(samples: list[Sample], classes: list[str]) -> tuple[Tensor, Targets]:
    rows = [(index, animal) for index, (_, animals) in enumerate(samples) for animal in animals]
    no_trunk = np.full((5, 2), np.nan)

    def floats(values: list[np.ndarray], *shape: int) -> Tensor:
        return torch.from_numpy(np.array(values, np.float32).reshape(-1, *shape))

    targets = Targets(
        torch.tensor([index for index, _ in rows], dtype=torch.long),
        torch.tensor([classes.index(animal.kind) for _, animal in rows], dtype=torch.long),
        floats([animal.box for _, animal in rows], 4),
        floats([no_trunk if animal.trunk is None else animal.trunk for _, animal in rows], 5, 2),
        torch.tensor([animal.breadth or np.nan for _, animal in rows], dtype=torch.float32),
    )
    return torch.from_numpy(np.stack([image for image, _ in samples])).permute(0, 3, 1, 2), targets
