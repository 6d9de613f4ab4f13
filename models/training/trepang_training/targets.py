"""A batch of samples as tensors."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .labels import Animal
from .occlusion import COVERED, cover_of, hidden_share


class Sample(NamedTuple):
    image: np.ndarray
    animals: list[Animal]
    # An animal of any other class may be in the image without a label.
    labelled_for: frozenset[str]


class Targets(NamedTuple):
    """One row an animal, over a whole batch. What is not labelled is NaN. `cover` is the row in front, or -1."""

    image: Tensor
    kind: Tensor
    box: Tensor
    trunk: Tensor
    breadth: Tensor
    hidden: Tensor
    cover: Tensor
    # This one has a row an image: whether each class was labelled in it.
    labelled: Tensor


def collate(samples: list[Sample], classes: list[str]) -> tuple[Tensor, Targets]:
    rows = [(index, animal) for index, sample in enumerate(samples) for animal in sample.animals]
    hidden = [hidden_share(animal, samples[index].animals) for index, animal in rows]
    first_rows = np.cumsum([0] + [len(sample.animals) for sample in samples])
    covers = [(first_rows[index], cover_of(animal, samples[index].animals)) for index, animal in rows]
    no_trunk = np.full((5, 2), np.nan)

    def floats(values: list[np.ndarray], *shape: int) -> Tensor:
        return torch.from_numpy(np.array(values, np.float32).reshape(-1, *shape))

    targets = Targets(
        torch.tensor([index for index, _ in rows], dtype=torch.long),
        torch.tensor([classes.index(animal.kind) for _, animal in rows], dtype=torch.long),
        floats([animal.box for _, animal in rows], 4),
        floats([no_trunk if a.trunk is None or (a.hidden or 0) > COVERED else a.trunk for _, a in rows], 5, 2),
        torch.tensor([animal.breadth or np.nan for _, animal in rows], dtype=torch.float32),
        torch.tensor(hidden, dtype=torch.float32),
        torch.tensor([-1 if cover is None else first + cover for first, cover in covers], dtype=torch.long),
        torch.tensor([[kind in sample.labelled_for for kind in classes] for sample in samples]),
    )
    return torch.from_numpy(np.stack([sample.image for sample in samples])).permute(0, 3, 1, 2), targets
