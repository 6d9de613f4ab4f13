"""Building blocks: convolutions, FReLU, cross-stage blocks, attention and local contrast."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

Activation = Callable[[int], nn.Module]


class FReLU(nn.Module):
    """The funnel activation: each value competes with a learned view of its neighbourhood."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.funnel = nn.Sequential(
            nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False),
            nn.BatchNorm2d(channels),
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.maximum(x, self.funnel(x))


def relu(_channels: int) -> nn.Module:
    return nn.ReLU(inplace=True)


def conv(inputs: int, outputs: int, activation: Activation, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        activation(outputs),
    )


class FullPrecision(nn.Module):
    """Keeps a layer out of autocast."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            return self.layer(x.float()).to(x.dtype)


class CrossStage(nn.Module):
    """Half of the channels pass a chain of bottlenecks, and every link of the chain is merged."""

    def __init__(self, inputs: int, outputs: int, depth: int, activation: Activation, residual: bool = False) -> None:
        super().__init__()
        half = outputs // 2
        self.residual = residual
        self.bypass = conv(inputs, half, activation)
        self.enter = conv(inputs, half, activation)
        self.chain = nn.ModuleList(
            nn.Sequential(conv(half, half, activation, 3), conv(half, half, activation, 3)) for _ in range(depth)
        )
        self.merge = conv((2 + depth) * half, outputs, activation)

    def forward(self, x: Tensor) -> Tensor:
        links = [self.bypass(x), self.enter(x)]
        for bottleneck in self.chain:
            step = bottleneck(links[-1])
            links.append(links[-1] + step if self.residual else step)
        return self.merge(torch.cat(links, 1))


class PyramidPooling(nn.Module):
    """Three chained 5×5 maximum pools, merged with their input."""

    def __init__(self, channels: int, activation: Activation) -> None:
        super().__init__()
        self.enter = conv(channels, channels // 2, activation)
        self.merge = conv(2 * channels, channels, activation)

    def forward(self, x: Tensor) -> Tensor:
        pooled = [self.enter(x)]
        for _ in range(3):
            pooled.append(functional.max_pool2d(pooled[-1], 5, 1, 2))
        return self.merge(torch.cat(pooled, 1))


class MultiScaleAttention(nn.Module):
    """EMA (Ouyang et al., 2023): a row-and-column route and a 3×3 route weigh each other's pixels."""

    def __init__(self, channels: int, groups: int) -> None:
        super().__init__()
        self.width = channels // groups
        self.along_axes = nn.Conv2d(self.width, self.width, 1)
        self.local = nn.Conv2d(self.width, self.width, 3, padding=1)
        self.norm = nn.GroupNorm(self.width, self.width)

    def forward(self, x: Tensor) -> Tensor:
        groups = x.reshape(-1, self.width, *x.shape[2:])
        rows, columns = (self.along_axes(groups.mean(axis, keepdim=True)).sigmoid() for axis in (3, 2))
        gated, local = self.norm(groups * rows * columns), self.local(groups)
        attention = self.vote(gated, local) + self.vote(local, gated)
        return (groups * attention.sigmoid()).reshape(x.shape)

    @staticmethod
    def vote(voter: Tensor, pixels: Tensor) -> Tensor:
        return (voter.mean((2, 3), keepdim=True).softmax(1) * pixels).sum(1, keepdim=True)


class LocalContrast(nn.Module):
    """Removes the water's colour cast and haze, so that a pretrained backbone sees familiar contrast."""

    def forward(self, image: Tensor) -> Tensor:
        rows, columns = (int(side) // 4 for side in image.shape[2:])
        quarter = torch.full((4, 1), 0.25, device=image.device)
        # A 4×4 mean. ONNX Runtime's pooling and resizing take several times as long as these on three channels.
        small = (image.reshape(-1, 4, 4 * columns).mean(1).reshape(-1, 4) @ quarter).reshape(-1, 3, rows, columns)
        mean = self.neighbourhood(small)
        deviation = self.neighbourhood((small - self.enlarge(mean, 8)).abs().mean(1, keepdim=True))
        return (image - self.enlarge(mean, 32)) * self.enlarge(1 / (1.5 * deviation + 0.02), 32)

    @staticmethod
    def neighbourhood(x: Tensor) -> Tensor:
        return functional.avg_pool2d(functional.avg_pool2d(x, 8), 5, 1, 2, count_include_pad=False)

    @staticmethod
    def enlarge(x: Tensor, factor: int) -> Tensor:
        """Bilinear, as two matrix products."""
        down, across = (
            functional.interpolate(torch.eye(int(side), device=x.device)[None], scale_factor=factor, mode="linear")[0]
            for side in x.shape[2:]
        )
        return down.T @ (x @ across)
