"""The refiner: finds where a body ends from its relief and its looks, given a trunk that is nearly right."""

from math import sqrt
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .layers import FullPrecision, conv, relu
from .strips import ACROSS, ALONG, COLUMNS, LEVELS, POINTS, ROWS, Truth

SIZE = "refiner"
STRIDE = 4
# For both tips a likelihood, two offsets and an error. Then the midline's likelihood and offset, the breadth, whether
# the body is cut, and four cells of a mask that only training uses.
CELL_VALUES = (2, 2, 2, 2, 1, 1, 1, 1, 4)


class Refined(NamedTuple):
    points: Tensor
    breadth: Tensor
    # The expected error of each tip along the trunk.
    tip_errors: Tensor
    cut_logit: Tensor
    mask_logits: Tensor


def blur(side: int, deviation: float) -> Tensor:
    places = torch.arange(side, dtype=torch.float32)
    return (-0.5 * ((places[:, None] - places) / deviation).square()).softmax(1)


class Evidence(nn.Module):
    """At half resolution: how well each level matches, how much texture says so, and the left eye's looks."""

    down: Tensor
    along: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("down", blur(ROWS, 5), False)
        self.register_buffer("along", blur(COLUMNS, 5).T, False)

    def forward(self, strips: Tensor) -> tuple[Tensor, Tensor]:
        strips = 255 * strips
        # Lamps and vignetting differ between the eyes, but only slowly.
        detail = strips - self.down @ strips @ self.along
        contrast = detail.abs().mean((2, 3), keepdim=True) + 0.05
        left, right = detail[:, :1], detail[:, 1:] * (contrast[:, :1] / contrast[:, 1:].mean(1, keepdim=True))
        costs = (functional.avg_pool2d((right - left).square(), 2) + 0.1).log()
        usual = costs.mean(1, keepdim=True)
        shading = strips[:, :1] - strips[:, :1].mean((2, 3), keepdim=True)
        looks = torch.cat([left / contrast[:, :1], shading / (shading.abs().mean((2, 3), keepdim=True) + 0.3)], 1)
        return torch.cat([costs - usual, usual / 2], 1), looks.clamp(-6, 6)


class Refiner(nn.Module):
    """Takes the stack of strips, from 0 to 1."""

    columns: Tensor
    rows: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.evidence = Evidence()
        self.looks, self.relief = conv(2, 16, relu, 5, 2), conv(len(LEVELS) + 1, 16, relu, 3)
        self.fine = nn.Sequential(conv(32, 32, relu, 3, 2), conv(32, 48, relu, 3))
        # Where the given trunk lies, which is the prior.
        self.place = nn.Parameter(torch.zeros(1, 48, ROWS // STRIDE, COLUMNS // STRIDE))
        self.shrink = conv(48, 64, relu, 3, 2)
        self.coarse = nn.ModuleList(nn.Sequential(conv(64, 64, relu, 3), conv(64, 64, relu, 3)) for _ in range(2))
        self.whole = nn.Sequential(nn.Linear(64, 64), nn.ReLU())
        self.enlarge = conv(64, 48, relu)
        self.merge = nn.Sequential(conv(48, 48, relu, 3), conv(48, 32, relu, 3))
        self.cells = FullPrecision(nn.Conv2d(32, sum(CELL_VALUES), 1))
        for name, places in (("columns", ALONG), ("rows", ACROSS)):
            self.register_buffer(name, torch.tensor(places.reshape(-1, STRIDE).mean(1), dtype=torch.float32), False)

    def forward(self, strips: Tensor) -> Refined:
        with torch.autocast(strips.device.type, enabled=False):
            relief, looks = (part.contiguous(memory_format=torch.channels_last) for part in self.evidence(strips))
        fine = self.fine(torch.cat([self.relief(relief), self.looks(looks)], 1))
        fine = fine + self.place.to(fine.dtype)
        coarse = self.shrink(fine)
        coarse = coarse + self.coarse[0](coarse)
        coarse = coarse + self.coarse[1](coarse + self.whole(coarse.mean((2, 3)))[..., None, None])
        cells = self.cells(self.merge(fine + functional.interpolate(self.enlarge(coarse), scale_factor=2)).float())
        with torch.autocast(strips.device.type, enabled=False):
            return self.decode(cells)

    def decode(self, cells: Tensor) -> Refined:
        likelihood, ahead, aside, error, middle, off_middle, breadth, cut, mask = cells.split(CELL_VALUES, 1)
        from_tip = torch.stack([self.columns, self.columns - 1])[:, None]
        weights = (likelihood - (from_tip / 0.15).square() / 2).flatten(2).softmax(2).view_as(likelihood)

        def at_tips(values: Tensor) -> Tensor:
            return (weights * values).sum((2, 3))

        along, across = at_tips(self.columns + 0.05 * ahead), at_tips(self.rows[:, None] + 0.05 * aside)
        places = along[:, :1] + (along[:, 1:] - along[:, :1]) * torch.linspace(0, 1, POINTS, device=cells.device)
        nearness = (-0.5 * ((places[:, 1:-1, None] - self.columns) / 0.04).square()).softmax(2)

        def between_tips(values: Tensor) -> Tensor:
            return (nearness * (middle.softmax(2) * values).sum(2)).sum(2)

        midline = torch.cat([across[:, :1], between_tips(self.rows[:, None] + 0.05 * off_middle), across[:, 1:]], 1)
        return Refined(
            torch.stack([places, midline], 2),
            0.28 * between_tips(0.3 * breadth).mean(1).exp(),
            0.004 + 0.03 * at_tips(0.5 * error).exp(),
            at_tips(3 * cut).amax(1),
            functional.pixel_shuffle(mask, 2)[:, 0],
        )


class RefinerOutputs(nn.Module):
    """The exported graph: the points, then the breadth, the length's sigma and the chance that the frame cuts it."""

    def __init__(self, network: Refiner) -> None:
        super().__init__()
        self.network = network

    def forward(self, strips: Tensor) -> tuple[Tensor, Tensor]:
        found = self.network(strips)
        # A Laplace distribution's deviation is √2 times its mean error.
        sigma = sqrt(2) * found.tip_errors.square().sum(1).sqrt()
        return found.points, torch.stack([found.breadth, sigma, found.cut_logit.sigmoid()], 1)


def refiner_losses(found: Refined, truth: Truth) -> dict[str, Tensor]:
    def if_whole(values: Tensor) -> Tensor:
        return (values * (1 - truth.cut)).mean()

    misses = (found.points - truth.points).abs()
    tips = misses[:, [0, -1], 0]
    entropy = functional.binary_cross_entropy_with_logits
    return {
        "tips": if_whole(25 * tips.mean(1)),
        "doubt": if_whole(0.3 * (tips.detach() / found.tip_errors + found.tip_errors.log() + 4).mean(1)),
        "midline": if_whole(20 * misses[..., 1].mean(1)),
        "breadth": if_whole(2 * (found.breadth / truth.breadth).log().abs()),
        "cut": entropy(found.cut_logit, truth.cut),
        "mask": if_whole(5 * entropy(found.mask_logits, truth.mask, reduction="none").mean((1, 2))),
    }
