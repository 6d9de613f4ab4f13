"""Who covers whom, as far as the labels and the pasting tell."""

import numpy as np

from .geometry import area, shared_area
from .labels import Animal

# Shares of a body. Between the two, either answer is right.
CLEAR, COVERED = 0.04, 0.12
LIKELY_COVER = 0.12


def hidden_share(animal: Animal, present: list[Animal]) -> float:
    """NaN where boxes overlap and nothing says which is in front."""
    if animal.hidden is not None:
        return animal.hidden
    alone = all(other is animal or shared_area(other.box, animal.box) < 0.05 * area(animal.box) for other in present)
    return 0.0 if alone or animal.trunk is not None else np.nan


def cover_of(animal: Animal, present: list[Animal]) -> int | None:
    """The index of what covers `animal`. Without a known order, the larger of two overlapping boxes is in front."""
    if animal.hidden is not None and animal.hidden < COVERED or animal.hidden is None and animal.trunk is not None:
        return None
    best, cover = LIKELY_COVER, None
    for index, other in enumerate(present):
        shared = shared_area(other.box, animal.box)
        if shared and other.identity == animal.covered_by:
            return index
        if shared and animal.covered_by is None and other.covered_by is None and area(other.box) > area(animal.box):
            fit = shared / (area(other.box) + area(animal.box) - shared)
            best, cover = (fit, index) if fit > best else (best, cover)
    return cover
