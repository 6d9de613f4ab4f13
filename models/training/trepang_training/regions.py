"""O2RNet's first stage: the feature pyramid, region proposals, and features pooled over them."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .assign import overlap
from .layers import conv, relu

FINEST_STRIDE = 8
ANCHOR_SIDE_IN_STRIDES = 5
ANCHOR_ASPECTS = (0.5, 1.0, 2.0)
SAME_PROPOSAL = 0.7


class Pyramid(nn.Module):
    """FPN: each level gets the coarser levels' meaning."""

    def __init__(self, widths: list[int], width: int) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(nn.Conv2d(inputs, width, 1) for inputs in widths)
        self.smooth = nn.ModuleList(conv(width, width, relu, 3) for _ in widths)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        maps = [lateral(x) for lateral, x in zip(self.lateral, maps, strict=True)]
        for level in reversed(range(len(maps) - 1)):
            maps[level] = maps[level] + functional.interpolate(maps[level + 1], scale_factor=2)
        return [smooth(x) for smooth, x in zip(self.smooth, maps, strict=True)]


def centres_and_sizes(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]


def apply_offsets(boxes: Tensor, offsets: Tensor) -> Tensor:
    """Faster R-CNN's box coding: a shift in box sides, and the logarithm of a change of size."""
    centre, size = centres_and_sizes(boxes)
    centre, half = centre + offsets[..., :2] * size, size / 2 * offsets[..., 2:].clamp(-3, 3).exp()
    return torch.cat([centre - half, centre + half], -1)


def offsets_between(boxes: Tensor, wanted: Tensor) -> Tensor:
    (centre, size), (wanted_centre, wanted_size) = centres_and_sizes(boxes), centres_and_sizes(wanted)
    return torch.cat([(wanted_centre - centre) / size, (wanted_size / size).log()], -1)


class Anchored(NamedTuple):
    """A row an anchor. `peaks` is the objectness where no neighbour of the same shape beats it, and else 0."""

    logits: Tensor
    peaks: Tensor
    boxes: Tensor
    centres: Tensor


class ProposalNetwork(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.shared = nn.Sequential(nn.Conv2d(width, width, 3, padding=1), nn.ReLU(inplace=True))
        self.output = nn.Conv2d(width, 5 * len(ANCHOR_ASPECTS), 1)
        nn.init.normal_(self.output.weight, std=0.01)
        self.output.bias = nn.Parameter(torch.tensor([-5.0, 0, 0, 0, 0]).repeat_interleave(len(ANCHOR_ASPECTS)))

    def forward(self, maps: list[Tensor]) -> Anchored:
        values, peaks, anchors = [], [], []
        for level, x in enumerate(maps):
            raw = self.output(self.shared(x)).float().unflatten(1, (5, len(ANCHOR_ASPECTS)))
            score = raw[:, 0].detach().sigmoid()
            peaks.append((score * (score >= functional.max_pool2d(score, 3, 1, 1))).flatten(1))
            values.append(raw.flatten(2))
            anchors.append(self.anchors(int(x.shape[2]), int(x.shape[3]), FINEST_STRIDE * 2**level).to(x.device))
        rows, grid = torch.cat(values, 2).transpose(1, 2), torch.cat(anchors)
        boxes = apply_offsets(grid, rows[..., 1:] / 2)
        return Anchored(rows[..., 0], torch.cat(peaks, 1), boxes, centres_and_sizes(grid)[0])

    @staticmethod
    def anchors(rows: int, columns: int, stride: int) -> Tensor:
        centres = torch.stack(torch.meshgrid(torch.arange(columns), torch.arange(rows), indexing="xy"), -1) + 0.5
        halves = torch.tensor([[aspect**0.5, aspect**-0.5] for aspect in ANCHOR_ASPECTS]) * ANCHOR_SIDE_IN_STRIDES / 2
        return torch.cat([centres - halves[:, None, None], centres + halves[:, None, None]], -1).reshape(-1, 4) * stride


def best_rows(scores: Tensor, boxes: Tensor, count: int) -> tuple[Tensor, Tensor]:
    scores, index = scores.topk(min(count, int(scores.shape[1])), 1)
    return scores, boxes.gather(1, torch.stack([index] * 4, 2))


def propose(anchored: Anchored, count: int) -> tuple[Tensor, Tensor]:
    """The objectness and box of exactly `count` proposals.

    NMS has no fixed shape. Here a box that repeats any better one scores 0, which is one matrix operation.
    """
    scores, boxes = best_rows(anchored.peaks, anchored.boxes.detach(), 3 * count)
    # In strides, so that areas stay within FP16's range.
    small = boxes / FINEST_STRIDE
    repeats = (overlap(small[:, :, None], small[:, None]) * (scores[:, :, None] > scores[:, None]).float()).amax(1)
    return best_rows(scores * (repeats < SAME_PROPOSAL), boxes, count)


def pool(features: Tensor, boxes: Tensor, cells: int, margin: int) -> Tensor:
    """[batch × boxes, channels, side, side]: `cells` across each box, and `margin` more all round.

    This is RoIAlign as two matrix products, which train fast on a CPU and need no TensorRT plug-in. The
    filter widens with the cell, so that one level serves boxes of every size.
    """
    batch, channels, rows, columns = (int(n) for n in features.shape)
    side = cells + 2 * margin
    steps = torch.arange(side, device=boxes.device)[:, None] + 0.5 - margin

    def weights(axis: int, length: int) -> Tensor:
        start, end = (boxes[..., index, None, None] / FINEST_STRIDE for index in (axis, axis + 2))
        cell = (end - start) / cells
        reach = cell.clamp(min=1)
        distance = (start + steps * cell - (torch.arange(length, device=boxes.device) + 0.5)).abs()
        return (1 - distance / reach).relu() / reach

    down, across = weights(1, rows).reshape(batch, -1, rows), weights(0, columns).reshape(-1, side, columns)
    strips = down @ features.transpose(1, 2).reshape(batch, rows, channels * columns)
    pooled = strips.reshape(-1, side * channels, columns) @ across.transpose(1, 2)
    return pooled.reshape(-1, side, channels, side).transpose(1, 2)
