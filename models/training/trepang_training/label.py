"""Boxes in, model-labelled trunks out."""

import json
import os
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from .bezier import CONTROL_POINTS, arc_length
from .geometry import area, bounds, shared_area
from .keeping import write_keeping
from .labels import DECOY, Animal, DataError, Labelled, picture_size, read_sets
from .midline import trunk_of, tube_fit
from .outline import Outliner
from .sheets import write_sheets

LEAST_PIXELS = 30
LEAST_CONFIDENCE = 0.75
LEAST_BOX_OVERLAP = 0.55
LEAST_ELONGATION = 2.2
LEAST_TUBE_FIT = 0.76
Tracing = dict[str, Any]


@dataclass
class Labelling:
    data: list[Path]
    out: Path
    split: str
    kind: str | None
    reject: list[int]
    sam: str
    device: str
    bfloat16: bool


def trace(outliner: Outliner, image: np.ndarray, box: np.ndarray) -> Tracing:
    body = outliner.body(image, box)
    if body.mask.sum() < LEAST_PIXELS:
        return {"confidence": 0.0}
    trunk, breadth = trunk_of(body.mask)
    contour = cv2.findContours(body.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0][0]
    outline = cv2.approxPolyDP(contour, 0.6, True)[:, 0] + 0.5
    return {
        "confidence": body.confidence,
        "tube_fit": tube_fit(body.mask, trunk, breadth),
        "breadth": breadth * body.scale,
        "trunk": (body.corner + trunk * body.scale).tolist(),
        "outline": (body.corner + outline * body.scale).tolist(),
        "picture": image.shape[1::-1],
    }


def objection(tracing: Tracing, box: np.ndarray) -> str | None:
    """Why this trunk would teach the wrong length."""
    if tracing["confidence"] < LEAST_CONFIDENCE:
        return "unsure"
    around = bounds(np.array(tracing["outline"]))
    both = np.array([box, around])
    if both[:, :2].min() < 2 or (both[:, 2:] > np.array(tracing["picture"]) - 2).any():
        return "cut by the frame"
    if shared_area(around, box) < LEAST_BOX_OVERLAP * max(area(around), area(box)):
        return "unlike the box"
    if arc_length(np.array(tracing["trunk"])) < LEAST_ELONGATION * tracing["breadth"]:
        return "too round"
    return "not a tube" if tracing["tube_fit"] < LEAST_TUBE_FIT else None


def label(job: Labelling) -> Counter[str]:
    """Writes `labels.json` and its sheets, and counts the outcomes. Outlines are kept, so a second run is quick."""
    data = read_sets(job.data, job.split)
    kind = job.kind or next(iter(data.classes), None)
    if kind not in data.classes:
        raise DataError(f"there is no class {kind} among {data.classes}")
    if (job.out / "labels.json").resolve() in [path.resolve() for path in job.data]:
        raise DataError("that would write over the boxes; choose another --out")
    numbered = list(enumerate(((photo, a) for photo in data.photos for a in photo.animals), 1))
    untraced = {n: (photo, a) for n, (photo, a) in numbered if a.kind == kind and a.trunk is None}
    if strangers := set(job.reject) - set(untraced):
        raise DataError(f"no picture on the sheets has the number {min(strangers)}")
    job.out.mkdir(parents=True, exist_ok=True)
    kept = job.out / "outlines.jsonl"
    # A killed run may leave half a line.
    text = kept.read_bytes() if kept.exists() else b""
    whole_lines = text[: text.rfind(b"\n") + 1]
    known = dict(map(json.loads, whole_lines.splitlines()))
    outliner = cache(lambda: Outliner(job.sam, job.device, job.bfloat16))
    outcomes, accepted = Counter[str](), []
    with kept.open("a", buffering=1) as file:
        file.truncate(len(whole_lines))
        for number, (photo, animal) in tqdm(untraced.items(), unit="animal", mininterval=2):
            key = f"{job.sam} {photo.path.resolve()} {animal.box.tolist()}"
            if key not in known:
                known[key] = trace(outliner(), photo.pixels(), animal.box)
                print(json.dumps([key, known[key]]), file=file)
            outcome = "rejected" if number in job.reject else objection(known[key], animal.box) or "model-labelled"
            outcomes[outcome] += 1
            if outcome == "model-labelled":
                animal.trunk, animal.outline = (np.array(known[key][part]) for part in ("trunk", "outline"))
                animal.breadth = known[key]["breadth"]
                accepted.append((number, photo, animal))
    coco = as_coco(data, job.out, {number for number, *_ in accepted})
    write_keeping(job.out / "labels.json", json.dumps(coco).encode())
    write_sheets(accepted, job.out)
    return outcomes


def as_coco(data: Labelled, folder: Path, model_labelled: set[int]) -> dict[str, Any]:
    placed = [(index, animal) for index, photo in enumerate(data.photos, 1) for animal in photo.animals]
    placed += [(index, decoy) for index, photo in enumerate(data.photos, 1) for decoy in photo.decoys]
    numbers = {animal.identity: number for number, (_, animal) in enumerate(placed, 1)}
    classes = data.classes + [DECOY] * any(photo.decoys for photo in data.photos)

    def annotation(image: int, animal: Animal) -> dict[str, Any]:
        number, size = numbers[animal.identity], animal.box[2:] - animal.box[:2]
        entry = {"id": number, "image_id": image, "category_id": classes.index(animal.kind) + 1, "iscrowd": 0}
        optional = {
            "bbox": rounded(np.r_[animal.box[:2], size]),
            "area": float(size.prod()),
            "num_keypoints": 0 if animal.trunk is None else CONTROL_POINTS,
            "keypoints": None if animal.trunk is None else rounded(np.c_[animal.trunk, np.full(CONTROL_POINTS, 2)]),
            "segmentation": None if animal.outline is None else [rounded(animal.outline)],
            "breadth": animal.breadth,
            "hidden": animal.hidden,
            "covered_by": None if animal.covered_by is None else numbers.get(animal.covered_by),
            "model_labelled": number in model_labelled or None,
        }
        return entry | {name: value for name, value in optional.items() if value is not None}

    return {
        "categories": [{"id": index, "name": name} for index, name in enumerate(classes, 1)],
        "images": [
            {"id": index, "file_name": os.path.relpath(photo.path.resolve(), folder.resolve())}
            | dict(zip(("width", "height"), picture_size(photo.path), strict=True))
            for index, photo in enumerate(data.photos, 1)
        ],
        "annotations": [annotation(image, animal) for image, animal in placed],
    }


def rounded(values: np.ndarray) -> list[float]:
    return [round(float(value), 2) for value in values.flat]
