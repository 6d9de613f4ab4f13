"""A quick score of the first class, to follow a run by."""

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import box_convert, nms

from .assign import overlap
from .bezier import arc_length
from .geometry import letterbox
from .labels import Photo
from .networks import Network
from .o2r import BothBranches, O2RNet
from .tisc import Decoded

SURE = 0.85


def candidates(network: Network, image: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
    """Boxes, first-class scores and trunks. O2RNet's are its occluders: Trepang does the merging."""
    if isinstance(network, O2RNet):
        rows = BothBranches(network, 96).eval()(image)[0][0].cpu()
        return rows[:, :4], rows[:, 4], None
    rows = Decoded(network).eval()(image)[0][0].T.cpu()
    rows = rows[rows[:, 4] > 0.005]
    return box_convert(rows[:, :4], "cxcywh", "xyxy"), rows[:, 4], rows[:, -15:].unflatten(1, (5, 3))[..., :2]


@torch.no_grad()
def validate(network: Network, photos: list[Photo], kind: str, size: tuple[int, int]) -> dict[str, float]:
    """AP50, the score above which `SURE` of the boxes are right, and the mean relative error of trunk lengths."""
    device = next(network.parameters()).device
    ranked, errors, total = [], [], 0
    for photo in photos:
        image, animals = letterbox(photo.pixels(), [a for a in photo.animals if a.kind == kind], size)
        total += len(animals)
        boxes, found, trunks = candidates(network, torch.from_numpy(image).to(device).permute(2, 0, 1)[None] / 255)
        for index in nms(boxes, found, 0.5)[:100]:
            fits = [float(overlap(boxes[index], torch.from_numpy(animal.box))) for animal in animals]
            hit = animals.pop(int(np.argmax(fits))) if max(fits, default=0) >= 0.5 else None
            ranked.append((float(found[index]), hit is not None))
            if hit is not None and hit.trunk is not None and trunks is not None:
                errors.append(arc_length(trunks[index].numpy()) / arc_length(hit.trunk) - 1)
    ranked.sort(key=lambda entry: -entry[0])
    hits = np.array([hit for _, hit in ranked], bool)
    precision = np.maximum.accumulate((hits.cumsum() / np.arange(1, len(hits) + 1))[::-1])[::-1]
    scores = {"ap50": float(precision[hits].sum() / max(total, 1))}
    if (precision >= SURE).any():
        scores["sure_score"] = ranked[int((precision >= SURE).sum()) - 1][0]
    if errors:
        scores |= {"trunk_error": float(np.abs(errors).mean()), "trunk_bias": float(np.mean(errors))}
    return scores
