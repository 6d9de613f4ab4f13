"""A quick score of the first class, to follow a run by."""

import numpy as np
import torch
from torchvision.ops import box_convert, nms

from .bezier import arc_length
from .geometry import letterbox
from .glimpses import glimpse
from .labels import Photo
from .merging import Found, iou, merged
from .networks import Network
from .o2r import BothBranches, O2RNet
from .refiner import Refiner, RefinerOutputs
from .second_look import SecondLook
from .strips import Strips, collate_strips
from .tisc import Decoded, TiscNet

LEAST_SCORE = 0.01
SURE = 0.85
REFINED_PAIRS = 400


def detections(network: TiscNet | O2RNet, image: np.ndarray, least_score: float) -> list[Found]:
    """Of the first class, best first. O2RNet's are its occluders."""
    shown = torch.from_numpy(image).to(next(network.parameters()).device).permute(2, 0, 1)[None] / 255
    if isinstance(network, O2RNet):
        rows = BothBranches(network, 96).eval()(shown)[0][0].cpu()
        return [Found(row[:4].numpy(), float(row[4]), None) for row in rows[nms(rows[:, :4], rows[:, 4], 0.5)]]
    rows = Decoded(network).eval()(shown)[0][0].T.cpu()
    is_first_class = rows[:, 4:-15].argmax(1) == 0
    rows = rows[is_first_class & (rows[:, 4] > least_score)]
    boxes, trunks = box_convert(rows[:, :4], "cxcywh", "xyxy"), rows[:, -15:].unflatten(1, (5, 3))[..., :2]
    return merged([Found(*anchor) for anchor in zip(boxes.numpy(), rows[:, 4].tolist(), trunks.numpy(), strict=True)])


def refiner_scores(network: Refiner, photos: list[Photo], device: torch.device) -> dict[str, float]:
    """The mean relative error of the length from tip to tip, as given and as refined, on made-up relief."""
    strips = Strips(photos, [], 0, 0)
    stacks, truth = collate_strips([strips[index] for index in range(REFINED_PAIRS)])
    points, facts = (output.cpu() for output in RefinerOutputs(network).eval()(stacks.to(device) / 255))
    true, found = ((tips[:, -1, 0] - tips[:, 0, 0])[truth.cut == 0] for tips in (truth.points, points))
    breadth, sigma, _ = facts[truth.cut == 0].T
    scores = {
        "given_error": (1 / true - 1).abs(),
        "refined_error": (found / true - 1).abs(),
        "breadth_error": (breadth / truth.breadth[truth.cut == 0] - 1).abs(),
        "within_2_sigma": (found - true).abs() < 2 * sigma,
        "cut_missed": facts[truth.cut == 1, 2] < 0.5,
    }
    return {name: float(values.float().mean()) for name, values in scores.items()}


def precisions(hits: np.ndarray) -> np.ndarray:
    """Down a ranking, the best precision at each place or any later one."""
    return np.maximum.accumulate((hits.cumsum() / np.arange(1, len(hits) + 1))[::-1])[::-1]


def second_look_scores(network: SecondLook, photos: list[Photo], kind: str, device: torch.device) -> dict[str, float]:
    """How well it ranks the boxes of `kind` above all other boxes, those of the background too."""
    ranked = []
    for photo in photos:
        if boxed := photo.animals + photo.decoys:
            image = photo.pixels()
            glimpses = torch.from_numpy(np.stack([glimpse(image, animal.box) for animal in boxed])).to(device)
            log_odds = network(glimpses.permute(0, 3, 1, 2) / 255)[:, 0].tolist()
            ranked += zip(log_odds, [animal.kind == kind for animal in boxed], strict=True)
    hits = np.array([hit for _, hit in sorted(ranked, reverse=True)], bool)
    return {"average_precision": float(precisions(hits)[hits].sum() / max(hits.sum(), 1))}


@torch.no_grad()
def validate(network: Network, photos: list[Photo], kind: str, size: tuple[int, int]) -> dict[str, float]:
    """AP50, the score above which `SURE` of the boxes are right, and the mean relative error of trunk lengths."""
    device = next(network.parameters()).device
    if isinstance(network, Refiner):
        return refiner_scores(network, photos, device)
    if isinstance(network, SecondLook):
        return second_look_scores(network, photos, kind, device)
    ranked, errors, total = [], [], 0
    for photo in photos:
        image, animals = letterbox(photo.pixels(), [a for a in photo.animals if a.kind == kind], size)
        total += len(animals)
        for found in detections(network, image, LEAST_SCORE)[:100]:
            fits = [iou(found.box, animal.box) for animal in animals]
            hit = animals.pop(int(np.argmax(fits))) if max(fits, default=0) >= 0.5 else None
            ranked.append((found.score, hit is not None))
            if hit is not None and hit.trunk is not None and found.trunk is not None:
                errors.append(arc_length(found.trunk) / arc_length(hit.trunk) - 1)
    ranked.sort(key=lambda entry: -entry[0])
    hits = np.array([hit for _, hit in ranked], bool)
    precision = precisions(hits)
    scores = {"ap50": float(precision[hits].sum() / max(total, 1))}
    if (precision >= SURE).any():
        scores["sure_score"] = ranked[int((precision >= SURE).sum()) - 1][0]
    if errors:
        scores |= {"trunk_error": float(np.abs(errors).mean()), "trunk_bias": float(np.mean(errors))}
    return scores
