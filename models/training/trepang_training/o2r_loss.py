"""O2RNet's loss: proposals, λ₁ × the occluder branch, and λ₂ × the occludee branch."""

import torch
from torch import Tensor
from torch.nn import functional

from .assign import assign, overlap
from .branches import expansions
from .loss import complete_overlap
from .o2r import O2RNet
from .occlusion import CLEAR, COVERED
from .regions import Anchored, apply_offsets, offsets_between, propose
from .targets import Targets

PROPOSALS = 16
# Labelled boxes, shaken, stand beside the proposals, so that the branches learn from the first step.
SHAKEN = 6
SAME_OBJECT = 0.5
IN_WINDOW = 0.05


def o2r_losses(network: O2RNet, images: Tensor, targets: Targets) -> dict[str, Tensor]:
    """Each term, weighted."""
    features, anchored = network(images)
    terms = {"proposals": proposal_loss(anchored, targets)}
    boxes = propose(anchored, PROPOSALS)[1]
    if not len(targets.box):
        return terms
    in_image = targets.image == torch.arange(len(images), device=images.device)[:, None]
    boxes = torch.cat([boxes, shaken_labels(in_image, targets)], 1)
    fit, animal = (overlap(boxes[:, :, None], targets.box) * in_image[:, None]).flatten(0, 1).max(1)
    expanded, described = network.regions(features, boxes)
    boxes, found = boxes.flatten(0, 1), fit >= SAME_OBJECT
    logits, offsets = network.occluder.predict(described)
    terms["occluder"] = (1 - network.occludee_weight) * branch_loss(targets, logits, offsets, boxes, found, animal)
    if network.occludee is None or not found.any():
        return terms
    animal, windows = animal[found], expansions(boxes[found], network.expansion)
    logits, offsets, covered = network.occludee(expanded[found], described[found])
    is_behind = targets.cover == animal[:, None]
    fit, behind = (overlap(windows[:, :, None], targets.box) * is_behind[:, None]).max(2)
    sampled = balanced(is_behind.any(1))
    rows = (column[sampled].flatten(0, 1) for column in (logits, offsets, windows, fit > IN_WINDOW, behind))
    terms["occludee"] = network.occludee_weight * branch_loss(targets, *rows)
    hidden = targets.hidden[animal]
    known = (hidden <= CLEAR) | (hidden >= COVERED)
    wrong = functional.binary_cross_entropy_with_logits(covered[:, 0], (hidden >= COVERED).float(), reduction="none")
    return terms | {"covered": 0.5 * wrong[known].sum() / known.sum().clamp(min=1)}


def proposal_loss(anchored: Anchored, targets: Targets) -> Tensor:
    scores, boxes = anchored.logits.sigmoid()[:, None], anchored.boxes.transpose(1, 2)
    animal, anchor, quality = assign(scores, boxes, anchored.centres.T, targets.image, 0 * targets.kind, targets.box)
    image, wanted = targets.image[animal], torch.zeros_like(anchored.logits)
    wanted[image, anchor] = quality
    objectness = functional.binary_cross_entropy_with_logits(anchored.logits, wanted, reduction="sum")
    misfit = quality * (1 - complete_overlap(anchored.boxes[image, anchor], targets.box[animal]))
    return (0.3 * objectness + 1.5 * misfit.sum()) / quality.sum().clamp(min=1)


def shaken_labels(in_image: Tensor, targets: Targets) -> Tensor:
    """Animals that cover or are covered are drawn more often. An empty image borrows boxes, as background."""
    involved = targets.cover >= 0
    involved[targets.cover[targets.cover >= 0]] = True
    boxes = targets.box[torch.multinomial(in_image * (1 + 2 * involved) + 1e-9, SHAKEN, replacement=True)]
    return apply_offsets(boxes, 0.11 * torch.randn_like(boxes))


def balanced(occluding: Tensor) -> Tensor:
    """Every occlusion case, and as many of the others."""
    others = (~occluding).nonzero()[:, 0]
    drawn = torch.randperm(len(others), device=others.device)[: max(int(occluding.sum()), 1)]
    return torch.cat([occluding.nonzero()[:, 0], others[drawn]])


def branch_loss(targets: Targets, logits: Tensor, offsets: Tensor, boxes: Tensor, found: Tensor, row: Tensor) -> Tensor:
    """Faster R-CNN's: cross entropy, and smooth L1 on the offsets where there is an object."""
    kind = torch.where(found, targets.kind[row], logits.shape[1] - 1)
    wanted = offsets_between(boxes[found], targets.box[row[found]])
    misfit = functional.smooth_l1_loss(offsets[found], wanted, reduction="sum", beta=0.05)
    return functional.cross_entropy(logits, kind) + misfit / found.sum().clamp(min=1)
