"""TISC-Net: backbone, path-aggregation neck with EMA, and the Bézier head."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

import torch
from torch import Tensor, nn
from torch.nn import functional

from .backbones import Darknet, MobileNet
from .head import BezierHead, Raw, box_scale, decode_boxes, decode_breadths, decode_trunks
from .layers import Activation, CrossStage, FReLU, MultiScaleAttention, PyramidPooling, conv, relu


@dataclass(frozen=True)
class PaperSize:
    depth: float
    width: float
    most_channels: int
    stages: tuple[int, ...] = (64, 128, 256, 512, 1024)

    def widths(self) -> list[int]:
        return [8 * ceil(min(stage, self.most_channels) * self.width / 8) for stage in self.stages]


PAPER_SIZES = {
    "n": PaperSize(0.33, 0.25, 1024),
    "s": PaperSize(0.33, 0.50, 1024),
    "m": PaperSize(0.67, 0.75, 768),
    "l": PaperSize(1.00, 1.00, 512),
    "x": PaperSize(1.00, 1.25, 512),
    "x-p6": PaperSize(1.00, 1.25, 512, (64, 128, 256, 512, 768, 1024)),
}
SIZES = ("mobile", *PAPER_SIZES)
# What the paper's ablations leave out.
PARTS = ("frelu", "ema")


class Neck(nn.Module):
    """Carries meaning down to the fine levels, then detail back up to the coarse ones."""

    def __init__(self, widths: list[int], depth: int, activation: Activation) -> None:
        super().__init__()
        steps = list(pairwise(widths))
        self.pool = PyramidPooling(widths[-1], activation)
        self.to_fine = nn.ModuleList(CrossStage(fine + coarse, fine, depth, activation) for fine, coarse in steps)
        self.shrink = nn.ModuleList(conv(fine, fine, activation, 3, 2) for fine, _ in steps)
        self.to_coarse = nn.ModuleList(CrossStage(fine + coarse, coarse, depth, activation) for fine, coarse in steps)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        maps = [*maps[:-1], self.pool(maps[-1])]
        for level in reversed(range(len(self.to_fine))):
            enlarged = functional.interpolate(maps[level + 1], scale_factor=2)
            maps[level] = self.to_fine[level](torch.cat([enlarged, maps[level]], 1))
        for level, (shrink, merge) in enumerate(zip(self.shrink, self.to_coarse, strict=True)):
            maps[level + 1] = merge(torch.cat([shrink(maps[level]), maps[level + 1]], 1))
        return maps


class TiscNet(nn.Module):
    """Takes RGB from 0 to 1. `mobile` keeps FReLU and EMA only where they cost little on a CPU."""

    def __init__(self, size: str, classes: int, pretrained: bool = False, without: Sequence[str] = ()) -> None:
        super().__init__()
        attention = nn.Identity if "ema" in without else MultiScaleAttention
        self.backbone: MobileNet | Darknet
        if size == "mobile":
            self.backbone = MobileNet(pretrained)
            widths = self.backbone.widths
            self.neck = Neck(widths, 1, relu)
            middle = nn.Identity() if "frelu" in without else FReLU(widths[1])
            refiners = [nn.Identity(), middle, attention(widths[2], 8)]
            self.head = BezierHead(widths, classes, relu, slim=True)
        else:
            paper = PAPER_SIZES[size]
            funnel: Activation = relu if "frelu" in without else FReLU
            self.backbone = Darknet(paper.widths(), paper.depth, funnel)
            widths = self.backbone.widths
            self.neck = Neck(widths, round(3 * paper.depth), funnel)
            refiners = [attention(width, 32) for width in widths]
            self.head = BezierHead(widths, classes, funnel, slim=False)
        self.refiners = nn.ModuleList(refiners)
        self.largest_stride = 4 * 2 ** len(widths)

    def forward(self, image: Tensor) -> Raw:
        maps = self.neck(self.backbone(image))
        return self.head([refine(x) for refine, x in zip(self.refiners, maps, strict=True)])


class Decoded(nn.Module):
    """The exported graph: the layout of a five-keypoint pose model, and breadths beside it."""

    def __init__(self, network: TiscNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        raw = self.network(image)
        boxes = decode_boxes(raw)
        scale = box_scale(boxes)
        trunks = decode_trunks(raw.curve, raw.anchors, scale)
        clear = torch.stack([raw.clear_logit.sigmoid()] * 5, 1)
        rows = [
            (boxes[:, :2] + boxes[:, 2:]) / 2,
            boxes[:, 2:] - boxes[:, :2],
            raw.class_logits.sigmoid(),
            torch.cat([trunks, clear], 2).flatten(1, 2),
        ]
        return torch.cat(rows, 1), decode_breadths(raw.breadth, scale)
