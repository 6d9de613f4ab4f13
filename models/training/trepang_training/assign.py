"""Chooses the anchors that answer for each labelled animal (task-aligned assignment, Feng et al., 2021)."""

import torch
from torch import Tensor

ANCHORS_PER_ANIMAL = 10


def overlap(a: Tensor, b: Tensor) -> Tensor:
    """Intersection over union of corner boxes on the last axis."""
    (ax0, ay0, ax1, ay1), (bx0, by0, bx1, by1) = ([box[..., side] for side in range(4)] for box in (a, b))
    shared = (ax1.minimum(bx1) - ax0.maximum(bx0)).relu() * (ay1.minimum(by1) - ay0.maximum(by0)).relu()
    areas = (ax1 - ax0) * (ay1 - ay0) + (bx1 - bx0) * (by1 - by0)
    return shared / (areas - shared + 1e-6)


@torch.no_grad()
def assign(
    scores: Tensor, boxes: Tensor, anchors: Tensor, image: Tensor, kind: Tensor, true_boxes: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the animal, the anchor and the target score of every positive pair.

    `scores` and `boxes` are [batch, values, anchors]; `image`, `kind` and `true_boxes` have a row an animal.
    """
    inside = ((anchors > true_boxes[:, :2, None]) & (anchors < true_boxes[:, 2:, None])).all(1)
    fit = overlap(boxes[image].transpose(1, 2), true_boxes[:, None]) * inside
    alignment = scores[image, kind].sqrt() * fit**6
    best = alignment.topk(min(ANCHORS_PER_ANIMAL, anchors.shape[1]), 1).indices
    fit = fit * torch.zeros_like(fit).scatter_(1, best, 1.0)
    # An anchor that two animals want goes to the one that it fits better.
    claim = torch.zeros_like(scores[:, 0]).scatter_reduce_(0, image[:, None].expand_as(fit), fit, "amax")
    chosen = (fit > 0) & (fit == claim[image])
    alignment = alignment * chosen
    target = alignment / (alignment.amax(1, keepdim=True) + 1e-20) * (fit * chosen).amax(1, keepdim=True)
    animal, anchor = chosen.nonzero(as_tuple=True)
    return animal, anchor, target[animal, anchor]
