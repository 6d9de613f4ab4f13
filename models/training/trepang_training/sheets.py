"""Numbered pictures of labelled animals, for a person to check."""

from pathlib import Path

import cv2
import numpy as np

from .bezier import basis
from .labels import Animal, Photo
from .outline import surroundings

TILE, COLUMNS, ROWS = 192, 10, 6
OUTLINE, TRUNK, WHITE, BLACK = (0, 255, 255), (255, 0, 80), (255, 255, 255), (0, 0, 0)


def tile(number: int, photo: Photo, animal: Animal) -> np.ndarray:
    assert animal.trunk is not None and animal.outline is not None
    crop, corner, zoom = surroundings(photo.pixels(), animal.box, 1.5, TILE, cv2.INTER_LINEAR)
    picture = (crop * 255).astype(np.uint8)
    for points, closed, colour in ((animal.outline, True, OUTLINE), (basis() @ animal.trunk, False, TRUNK)):
        cv2.polylines(
            picture, [np.rint((points - corner) * zoom - 0.5).astype(np.int32)], closed, colour, 1, cv2.LINE_AA
        )
    cv2.rectangle(picture, (0, 0), (8 + 10 * len(str(number)), 20), BLACK, cv2.FILLED)
    cv2.putText(picture, str(number), (3, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.5, WHITE, 1, cv2.LINE_AA)
    return picture


def write_sheets(animals: list[tuple[int, Photo, Animal]], folder: Path) -> None:
    for stale in folder.glob("sheet-[0-9][0-9][0-9].jpg"):
        stale.unlink()
    for page, first in enumerate(range(0, len(animals), COLUMNS * ROWS), 1):
        tiles = [tile(*entry) for entry in animals[first : first + COLUMNS * ROWS]]
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % COLUMNS)
        sheet = np.vstack([np.hstack(tiles[row : row + COLUMNS]) for row in range(0, len(tiles), COLUMNS)])
        (folder / f"sheet-{page:03}.jpg").write_bytes(cv2.imencode(".jpg", sheet[..., ::-1])[1].tobytes())
