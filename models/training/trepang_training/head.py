"""The decoupled Bézier head, and what its raw numbers mean."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .layers import Activation, conv

BINS = 16
CURVE_VALUES = 11
# Box sides, the curve, the breadth, and whether the animal is clear enough to have a trunk.
REGRESSED = (4 * BINS, CURVE_VALUES, 1, 1)


class Raw(NamedTuple):
    """Every anchor's outputs, with anchors on the last axis."""

    class_logits: Tensor
    side_logits: Tensor
    curve: Tensor
    breadth: Tensor
    clear_logit: Tensor
    anchors: Tensor
    strides: Tensor


class BezierHead(nn.Module):
    def __init__(self, widths: list[int], classes: int, activation: Activation, slim: bool) -> None:
        super().__init__()
        self.classify, self.regress = nn.ModuleList(), nn.ModuleList()
        for width in widths:
            hidden = 32 if slim else widths[0]
            layers = [conv(width, hidden, activation, 3)] + ([] if slim else [conv(hidden, hidden, activation, 3)])
            self.classify.append(nn.Sequential(*layers, self.output(hidden, classes, -5.0)))
            hidden = max(4 * BINS, widths[0] // 4)
            layers = [conv(width, hidden, activation, 3), conv(hidden, hidden, activation, 3)]
            self.regress.append(nn.Sequential(*layers, self.output(hidden, sum(REGRESSED), 0.0)))

    @staticmethod
    def output(inputs: int, outputs: int, prior: float) -> nn.Conv2d:
        layer = nn.Conv2d(inputs, outputs, 1)
        layer.bias = nn.Parameter(torch.full((outputs,), prior))
        return layer

    def forward(self, maps: list[Tensor]) -> Raw:
        classes, regressed = (
            torch.cat([branch(x).flatten(2) for branch, x in zip(branches, maps, strict=True)], 2).float()
            for branches in (self.classify, self.regress)
        )
        sides, curve, breadth, clear = regressed.split(REGRESSED, 1)
        anchors, strides = [], []
        for level, x in enumerate(maps):
            stride = 8 * 2**level
            rows, columns = (torch.arange(int(n), device=x.device) + 0.5 for n in x.shape[2:])
            anchors.append(torch.stack(torch.meshgrid(columns, rows, indexing="xy")).flatten(1) * stride)
            strides.append(torch.full_like(anchors[-1][:1], stride))
        return Raw(classes, sides, curve, breadth, clear, torch.cat(anchors, 1), torch.cat(strides, 1))


def decode_boxes(raw: Raw) -> Tensor:
    """Corners, [batch, 4, anchors]. Each side's distance is the mean of a distribution over bins."""
    bins = torch.arange(BINS, device=raw.anchors.device, dtype=torch.float32)[:, None]
    sides = (raw.side_logits.unflatten(1, (4, BINS)).softmax(2) * bins).sum(2) * raw.strides
    return torch.cat([raw.anchors - sides[:, :2], raw.anchors + sides[:, 2:]], 1)


def box_scale(boxes: Tensor) -> Tensor:
    """The unit of the curve and breadth outputs: the mean side of the predicted box."""
    return (boxes[:, 2:] - boxes[:, :2]).mean(1, keepdim=True).detach()


def decode_trunks(curve: Tensor, anchors: Tensor, scale: Tensor) -> Tensor:
    """Control points, [batch, 5, 2, anchors].

    An animal has no head or tail, so a head that regresses five points must swap its ends at some
    heading, and there it averages them into a stub. These values are the same for a curve and its
    reverse: three symmetric points, the chord's doubled angle, and offsets in the chord's frame.
    """
    centre, inner, middle, doubled, chord, along, across = curve.split((2, 2, 2, 2, 1, 1, 1), 1)
    cosine, sine = doubled.split(1, 1)
    radius = (cosine * cosine + sine * sine + 1e-3).sqrt()
    # Two forms of the half angle, each used where it is well conditioned.
    axis = torch.where(cosine > 0, torch.cat([radius + cosine, sine], 1), torch.cat([sine, radius - cosine], 1))
    axis = axis / (axis * axis).sum(1, keepdim=True).sqrt()
    normal = torch.cat([-axis[:, 1:], axis[:, :1]], 1)
    to_tip = axis * (0.55 + 0.25 * chord)
    to_inner = 0.5 * to_tip + 0.25 * (axis * along + normal * across)
    centre, inner, middle = centre / 2, centre / 2 + inner / 4, centre / 2 + middle / 4
    points = [centre - to_tip, inner - to_inner, middle, inner + to_inner, centre + to_tip]
    return anchors.unsqueeze(-3) + torch.stack(points, 1) * scale[:, None]


def decode_breadths(breadth: Tensor, scale: Tensor) -> Tensor:
    return breadth.sigmoid() * scale * 0.8
