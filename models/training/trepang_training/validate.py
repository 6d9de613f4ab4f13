"""A quick score of the first class, to follow a run by."""

import numpy as np
import torch
from torchvision.ops import box_convert, nms

from .assign import overlap
from .bezier import arc_length
from .geometry import fit_scale, warp
from .labels import Photo
from .tisc import Decoded, TiscNet

SURE = 0.85


@torch.no_grad()
def validate(network: TiscNet, photos: list[Photo], kind: str, size: tuple[int, int]) -> dict[str, float]:
    """AP50, the score above which `SURE` of the boxes are right, and the mean relative error of trunk lengths."""
    model, device = Decoded(network).eval(), next(network.parameters()).device
    ranked, errors, total = [], [], 0
    for photo in photos:
        image = photo.pixels()
        scale = fit_scale(image, size)
        shift = (np.array(size) - np.array(image.shape[1::-1]) * scale) / 2
        image, animals = warp(image, [a for a in photo.animals if a.kind == kind], np.eye(2) * scale, shift, size)
        total += len(animals)
        rows = model(torch.from_numpy(image).to(device).permute(2, 0, 1)[None] / 255)[0][0].T.cpu()
        rows = rows[rows[:, 4] > 0.005]
        boxes = box_convert(rows[:, :4], "cxcywh", "xyxy")
        for index in nms(boxes, rows[:, 4], 0.6)[:100]:
            fits = [float(overlap(boxes[index], torch.from_numpy(animal.box))) for animal in animals]
            hit = animals.pop(int(np.argmax(fits))) if max(fits, default=0) >= 0.5 else None
            ranked.append((float(rows[index, 4]), hit is not None))
            if hit is not None and hit.trunk is not None:
                errors.append(arc_length(rows[index, -15:].reshape(5, 3)[:, :2].numpy()) / arc_length(hit.trunk) - 1)
    ranked.sort(key=lambda entry: -entry[0])
    hits = np.array([hit for _, hit in ranked], bool)
    precision = np.maximum.accumulate((hits.cumsum() / np.arange(1, len(hits) + 1))[::-1])[::-1]
    scores = {"ap50": float(precision[hits].sum() / max(total, 1))}
    if (precision >= SURE).any():
        scores["sure_score"] = ranked[int((precision >= SURE).sum()) - 1][0]
    if errors:
        scores |= {"trunk_error": float(np.abs(errors).mean()), "trunk_bias": float(np.mean(errors))}
    return scores
