"""Furnishes a view of the bed with made-up animals and clutter."""

import numpy as np

from .bodies import lay_body
from .clutter import burn_in_text, lay_clutter, lay_rope
from .labels import Animal
from .pools import Wardrobe

# The least, likeliest and greatest length of a made-up thing, in the network's pixels.
LENGTHS_PX = (32, 95, 300)


def any_length(side: int, rng: np.random.Generator) -> float:
    return min(float(np.exp(rng.triangular(*np.log(LENGTHS_PX)))), 1.1 * side)


def stage(canvas: np.ndarray, animals: list[Animal], kind: str, wardrobe: Wardrobe, rng: np.random.Generator) -> None:
    """Adds to `canvas`, which is square, and to `animals`."""
    side = len(canvas)
    if not animals and rng.random() < 0.08:
        lay_rope(canvas, rng)
    for _ in range(rng.choice([0, 1, 1, 2])):
        lay_clutter(canvas, animals, rng.uniform(0, side, 2), 0.7 * any_length(side, rng), rng)
    for _ in range(rng.choice([0, 1, 1, 2, 2, 3])):
        centre = rng.uniform(0.1, 0.9, 2) * side
        if body := lay_body(canvas, animals, kind, wardrobe.draw(rng), centre, any_length(side, rng), rng):
            animals.append(body)
    if rng.random() < 0.08:
        burn_in_text(canvas, rng)
