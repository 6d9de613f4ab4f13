"""Sea cucumbers laid out straight: outlined ones from photos, and made-up ones of any species."""

from dataclasses import dataclass

import cv2
import numpy as np

from .bezier import SAMPLES, basis, evenly, frame_of
from .labels import Animal
from .noise import look_up, undulation

# A straightened picture is this many lengths long and this many breadths wide, which leaves room for spines.
LENGTHS, BREADTHS = 1.2, 1.9
KEPT_SIZE = (192, 64)
# Colours are shares of the light that the bed around the animal gives back.
HUES = {
    "grey": (1.0, 1.0, 1.0),
    "brown": (1.25, 0.9, 0.75),
    "olive": (1.05, 1.05, 0.75),
    "red": (1.7, 0.7, 0.55),
    "yellow": (1.3, 1.1, 0.55),
    "violet": (1.1, 0.8, 1.2),
}
HUE_SHARES = (0.38, 0.32, 0.1, 0.08, 0.06, 0.06)


@dataclass
class Skin:
    """`mask` is from 0 to 1. `colours` has a mean of about 1 within it."""

    colours: np.ndarray
    mask: np.ndarray
    # The length over the breadth.
    elongation: float


def peeled(photo: np.ndarray, animal: Animal) -> Skin:
    assert animal.trunk is not None and animal.outline is not None and animal.breadth
    columns, rows = KEPT_SIZE
    line = evenly(basis() @ animal.trunk, SAMPLES)
    centres, normals = frame_of(line, 0.5 + LENGTHS * np.linspace(-0.5, 0.5, columns))
    elongation = float(np.linalg.norm(normals[0])) / animal.breadth
    across = BREADTHS * np.linspace(-0.5, 0.5, rows) / elongation
    x, y = (centres + across[:, None, None] * normals - 0.5).transpose(2, 0, 1).astype(np.float32, order="C")
    outline = np.rint(16 * (animal.outline - 0.5)).astype(np.int32)
    body = cv2.fillPoly(np.zeros(photo.shape[:2], np.uint8), [outline], (255,), cv2.LINE_AA, shift=4)
    mask = look_up(body, x, y).astype(np.float32) / 255
    colours = look_up(photo, x, y).astype(np.float32) + 8
    return Skin(colours / np.average(colours.mean(2), weights=mask + 1e-6), mask, elongation)


def made_up_mask(size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """A tube whose ends are blunt or tapered, and whose sides may be lumpy."""
    columns, rows = size
    along = LENGTHS * np.linspace(-1, 1, columns, dtype=np.float32)
    elongation = (columns / LENGTHS) / (rows / BREADTHS)
    cap_lengths = np.minimum(rng.uniform(0.8, 2.6, 2) / elongation, 1)
    into_cap = (np.abs(along) - 1) / np.where(along < 0, *cap_lengths) + 1
    girth = np.sqrt(1 - into_cap.clip(0, 1) ** 2)
    girth *= 1 + rng.normal(0, 0.1) * along - rng.uniform(0, 0.25) * along**2
    girth = girth * (1 + rng.exponential(0.025) * undulation((columns, 2), rows * rng.uniform(0.2, 0.8), rng))
    across = BREADTHS * np.linspace(-1, 1, rows, dtype=np.float32)[:, None]
    inset = np.where(across < 0, girth[0], girth[1]) - np.abs(across)
    return (inset * rows / BREADTHS / 2).clip(0, 1).astype(np.float32)


def made_up_pattern(size: tuple[int, int], breadth: float, rng: np.random.Generator) -> np.ndarray:
    """Plain, mottled, ringed or spotted, around a mean of 1."""
    columns, rows = size
    pattern = undulation(size, rng.uniform(1.2, 3.5), rng) * rng.exponential(0.12)
    if rng.random() < 0.5:
        pattern += undulation(size, max(breadth * rng.uniform(0.1, 0.7), 2), rng) * rng.exponential(0.16)
    if rng.random() < 0.25:
        rings = undulation((columns, 3), max(breadth * rng.uniform(0.06, 0.25), 1.5), rng)
        pattern += cv2.resize(rings, size) * rng.uniform(0.05, 0.25)
    if rng.random() < 0.3:
        spots = undulation(size, max(breadth * rng.uniform(0.06, 0.25), 1.5), rng) - rng.uniform(0.6, 1.5)
        pattern += (4 * spots).clip(0, 1) * rng.choice([-1.2, 0.6, 1.2])
    return np.exp(pattern.clip(-1.5, 1.5))


def add_papillae(mask: np.ndarray, colours: np.ndarray, breadth: float, rng: np.random.Generator) -> None:
    """Rows of cones, which stand out from the sides and are seen end-on along the back."""
    rows, columns = mask.shape
    height, width = breadth * rng.uniform(0.1, 0.4), breadth * rng.uniform(0.05, 0.11)
    spacing = max(breadth * rng.uniform(0.2, 0.5), 3)
    tip_colour = tuple(np.array(cv2.mean(colours)[:3]) * rng.choice([0.5, 1.0, 1.6, 2.4]))
    girths = mask.sum(0) / 2
    for row in (-1.4, -0.7, 0.0, 0.7, 1.4):
        for column in np.arange(rng.uniform(0, spacing), columns - 1, spacing):
            girth = girths[int(column)]
            if girth < 0.2 * breadth:
                continue
            side = np.sin(row + rng.normal(0, 0.15))
            base = np.array([column + rng.normal(0, spacing / 5), rows / 2 + 0.9 * girth * side])
            reach = np.array([rng.normal(0, 0.3), side + 0.3]) * height * rng.uniform(0.5, 1.2)
            cone = np.rint(16 * (base + np.array([[-width, 0], [width, 0], reach]))).astype(np.int32)
            cv2.fillConvexPoly(mask, cone, (1,), shift=4)
            cv2.fillConvexPoly(colours, cone, tip_colour, shift=4)


def any_hue(rng: np.random.Generator) -> np.ndarray:
    """Black, dark, much like the bed, or paler than it."""
    darkest, palest = [(0.05, 0.3), (0.3, 0.7), (0.7, 1.2), (1.2, 2.0)][rng.choice(4, p=[0.27, 0.28, 0.33, 0.12])]
    hue = np.array(list(HUES.values())[rng.choice(len(HUES), p=HUE_SHARES)])
    return (hue * np.exp(rng.normal(0, 0.07, 3)) * rng.uniform(darkest, palest)).astype(np.float32)


def dressed(real: Skin | None, length: float, breadth: float, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The colours and the mask of a straight body of this size. A real one may keep its colours or only its shape."""
    size = (round(LENGTHS * length), max(round(BREADTHS * breadth), 5))
    if real is not None and rng.random() < 0.8:
        colours, mask = (cv2.resize(part, size, interpolation=cv2.INTER_AREA) for part in (real.colours, real.mask))
        grey = colours.mean(2, keepdims=True)
        spread = float(np.sqrt(np.average(np.square(grey[..., 0] - 1), weights=mask + 1e-6))) + 0.01
        # Haze flattens a pattern, so most are brought to the contrast that clear water would show.
        pattern = (1 + (grey - 1) * max(rng.uniform(0.1, 0.45) / spread, 0.5)).clip(0.1, 3)
        own_hue = colours / grey / np.array(cv2.mean(colours / grey, np.uint8(mask > 0.5))[:3], np.float32).clip(0.1)  # type: ignore[call-overload]
        grain = 1 + undulation(size, rng.uniform(1.2, 3), rng)[..., None] * rng.exponential(0.06)
        return pattern * grain * own_hue * any_hue(rng), mask
    mask = made_up_mask(size, rng) if real is None else cv2.resize(real.mask, size, interpolation=cv2.INTER_AREA)
    colours = made_up_pattern(size, breadth, rng)[..., None] * any_hue(rng)
    if rng.random() < 0.3:
        add_papillae(mask, colours, breadth, rng)
    return colours, mask
