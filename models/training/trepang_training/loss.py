"""TISC-Net's loss: detection, the trunk sampling loss and the wing endpoint loss."""

from math import log, pi

import torch
from torch import Tensor
from torch.nn import functional

from .assign import assign, overlap
from .bezier import basis
from .head import BINS, Raw, box_scale, decode_boxes, decode_breadths, decode_trunks
from .targets import Targets

WEIGHTS = {
    "class": 1.0,
    "box": 5.0,
    "sides": 1.0,
    "sampling": 1.0,
    "heading": 0.5,
    "length": 2.0,
    "breadth": 1.0,
    "clear": 0.2,
}


def wing(distance: Tensor, width: float = 10.0, curvature: float = 2.0) -> Tensor:
    offset = width - width * log(1 + width / curvature)
    return torch.where(distance < width, width * torch.log1p(distance / curvature), distance - offset)


def complete_overlap(a: Tensor, b: Tensor) -> Tensor:
    """CIoU: overlap, less penalties for the distance between centres and for aspect."""
    fit = overlap(a, b)
    span = (torch.maximum(a[:, 2:], b[:, 2:]) - torch.minimum(a[:, :2], b[:, :2])).square().sum(1)
    apart = ((a[:, :2] + a[:, 2:] - b[:, :2] - b[:, 2:]) / 2).square().sum(1)
    angle_a, angle_b = (torch.atan2(box[:, 2] - box[:, 0], box[:, 3] - box[:, 1] + 1e-6) for box in (a, b))
    aspect = (2 / pi * (angle_a - angle_b)) ** 2
    return fit - apart / (span + 1e-6) - aspect * (aspect / (1 - fit + aspect + 1e-6)).detach()


def side_loss(logits: Tensor, distances: Tensor) -> Tensor:
    """Distribution focal loss: each side's probability belongs in the two bins around its distance."""
    bins = torch.arange(BINS, device=logits.device)
    wanted = (1 - (distances.clamp(0, BINS - 1)[..., None] - bins).abs()).clamp(min=0)
    return -(wanted * logits.unflatten(1, (4, BINS)).log_softmax(2)).sum(2).mean(1)


def curve_losses(found: Tensor, true: Tensor, diagonal: Tensor) -> dict[str, Tensor]:
    """Distances are shares of the box's diagonal, so that small animals count as much as large ones."""
    sampler = torch.from_numpy(basis()).to(found.device)
    found, true = (sampler @ control / diagonal[:, None, None] for control in (found, true))
    forward, backward = ((found - way).abs().sum(2).mean(1) for way in (true, true.flip(1)))
    true = torch.where((forward <= backward)[:, None, None], true, true.flip(1))
    tips = ((found - true)[:, [0, -1]].square().sum(2) + 1e-8).sqrt()
    found_length, true_length = ((curve.diff(dim=1).square().sum(2) + 1e-10).sqrt().sum(1) for curve in (found, true))
    return {
        "sampling": 10 * torch.minimum(forward, backward),
        "endpoints": wing(100 * tips).sum(1),
        # Averaging over doubt straightens and shortens a curve; this term pushes back.
        "length": (found_length / true_length).log().abs(),
    }


def doubled_heading(trunk: Tensor) -> Tensor:
    chord = trunk[:, -1] - trunk[:, 0]
    angle = 2 * torch.atan2(chord[:, 1], chord[:, 0])
    return torch.stack([angle.cos(), angle.sin()], 1)


def losses(raw: Raw, targets: Targets) -> dict[str, Tensor]:
    """Each term, not yet weighted."""
    boxes = decode_boxes(raw)
    animal, anchor, quality = assign(
        raw.class_logits.sigmoid(), boxes, raw.anchors, targets.image, targets.kind, targets.box
    )
    image, kind, true_box, trunk, breadth = (column[animal] for column in targets[:5])
    wanted = torch.zeros_like(raw.class_logits)
    wanted[image, kind, anchor] = quality

    # A pasted animal counts even in a photo that was not labelled for its class.
    is_known = (targets.labelled[..., None] | (wanted > 0)).float()

    def mean(values: Tensor, among: Tensor | slice = slice(None)) -> Tensor:
        return (values * quality[among]).sum() / quality[among].sum().clamp(min=1)

    box, centre, stride = boxes[image, :, anchor], raw.anchors.T[anchor], raw.strides.T[anchor]
    distances = torch.cat([centre - true_box[:, :2], true_box[:, 2:] - centre], 1) / stride
    traced, sized = trunk[:, 0, 0].isfinite(), breadth.isfinite()
    entropy = functional.binary_cross_entropy_with_logits
    scale, curve = box_scale(box[..., None]), raw.curve[image, :, anchor][traced]
    found_trunk = decode_trunks(curve[..., None], centre[traced, :, None], scale[traced])[..., 0]
    found_breadth = decode_breadths(raw.breadth[image, 0, anchor], scale[:, 0, 0])
    diagonal = (true_box[:, 2:] - true_box[:, :2]).norm(dim=1)
    curves = curve_losses(found_trunk, trunk[traced], diagonal[traced])
    return {name: mean(values, traced) for name, values in curves.items()} | {
        "class": entropy(raw.class_logits, wanted, is_known, reduction="sum") / quality.sum().clamp(min=1),
        "box": mean(1 - complete_overlap(box, true_box)),
        "sides": mean(side_loss(raw.side_logits[image, :, anchor], distances)),
        "heading": mean((curve[:, 6:8] - doubled_heading(trunk[traced])).abs().sum(1), traced),
        "breadth": mean((found_breadth[sized] / breadth[sized]).log().abs(), sized),
        "clear": mean(entropy(raw.clear_logit[image, 0, anchor], traced.float(), reduction="none")),
    }
