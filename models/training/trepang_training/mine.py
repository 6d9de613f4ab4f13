"""Finds what fools a detector, and labels it as background, so that further training is aimed there."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from . import checkpoint
from .bodies import covers_any
from .geometry import fit_scale, letterbox
from .glimpses import glimpse
from .keeping import write_keeping
from .label import as_coco
from .labels import DECOY, Animal, DataError, Photo, read_sets
from .second_look import ImageNetJudge
from .tisc import TiscNet
from .validate import detections

LEAST_SCORE = 0.02
MOST_IN_A_PHOTO = 8
# People miss animals. In a photo that has some, a box this sure is more often one of those than a mistake.
LIKELY_MISSED = 0.45
# A box is left alone if the teacher gives a sea cucumber better log odds than this: about one in four.
TEACHER_BELIEVES = -1.0


@dataclass
class Mining:
    checkpoint: Path
    data: list[Path]
    out: Path
    split: str
    teacher: bool
    device: str
    bfloat16: bool


def false_boxes(network: TiscNet, photo: Photo, image: np.ndarray, size: tuple[int, int]) -> list[np.ndarray]:
    """The first class's best boxes that touch no label, in the photo's pixels."""
    scale, picture = fit_scale(image, size), np.array(image.shape[1::-1])
    highest = LIKELY_MISSED if photo.animals else 1
    best = [one.box for one in detections(network, letterbox(image, [], size)[0], LEAST_SCORE) if one.score <= highest]
    padding = np.tile((np.array(size) - picture * scale) / 2, 2)
    found = [((box - padding) / scale).clip(0, np.tile(picture, 2)) for box in best]
    in_picture = [box for box in found if (box[2:] - box[:2]).min() > 4]
    return [box for box in in_picture if not covers_any(box, photo.animals + photo.decoys)][:MOST_IN_A_PHOTO]


@torch.no_grad()
def mine(job: Mining) -> tuple[int, int]:
    """Writes the data with its new background. Counts the boxes added, and those that the teacher spared."""
    data, state = read_sets(job.data, job.split), checkpoint.load(job.checkpoint)
    network = checkpoint.averaged_network(state).to(job.device)
    if not isinstance(network, TiscNet):
        raise DataError(f"{job.checkpoint} is not a TISC-Net")
    teacher = ImageNetJudge(pretrained=True).to(job.device).eval() if job.teacher else None
    added = spared = 0
    for photo in tqdm(data.photos, unit="photo", mininterval=2):
        image = photo.pixels()
        with torch.autocast(torch.device(job.device).type, torch.bfloat16, enabled=job.bfloat16):
            boxes = false_boxes(network, photo, image, state["input"])
            if teacher is not None and boxes:
                glimpses = torch.from_numpy(np.stack([glimpse(image, box) for box in boxes])).to(job.device)
                log_odds, _ = teacher(glimpses.permute(0, 3, 1, 2) / 255)
                doubted = log_odds[:, 0] < TEACHER_BELIEVES
                spared += len(boxes) - int(doubted.sum())
                boxes = [box for box, is_doubted in zip(boxes, doubted, strict=True) if is_doubted]
        photo.decoys += [Animal(DECOY, box) for box in boxes]
        added += len(boxes)
    write_keeping(job.out, json.dumps(as_coco(data, job.out.parent, set())).encode())
    return added, spared
