"""Feature extractors. Each returns one map a level, from stride 8 down."""

from itertools import pairwise

import timm
from torch import Tensor, nn

from .layers import Activation, CrossStage, FullPrecision, LocalContrast, conv

MOBILENET = "mobilenetv4_conv_small.e2400_r224_in1k"
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Darknet(nn.Module):
    """The paper's CSPDarknet. `widths` starts at stride 2."""

    def __init__(self, widths: list[int], depth: float, activation: Activation) -> None:
        super().__init__()
        self.widths = widths[2:]
        self.stem = conv(3, widths[0], activation, 3, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(
                conv(inputs, outputs, activation, 3, 2),
                CrossStage(outputs, outputs, max(round(blocks * depth), 1), activation, residual=True),
            )
            for (inputs, outputs), blocks in zip(pairwise(widths), (3, 6, 6, 3, 3), strict=False)
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        maps = [self.stem(image)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[2:]


class MobileNet(nn.Module):
    """MobileNetV4-small, less the wide last layer that only its classifier needs."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        source = timm.create_model(MOBILENET, pretrained=pretrained)
        for name, layer in list(source.named_modules()):
            # On a CPU, bfloat16 gradients of these depthwise shapes take up to ten times as long.
            if isinstance(layer, nn.Conv2d) and layer.groups > 1 and (layer.stride[0] > 1 or layer.kernel_size[0] > 3):
                source.set_submodule(name, FullPrecision(layer))
        self.widths = [64, 96, 128]
        self.contrast = FullPrecision(LocalContrast())
        self.stem = nn.Sequential(*(source.get_submodule(name) for name in ("conv_stem", "bn1", "blocks.0")))
        self.stages = nn.ModuleList(source.get_submodule(f"blocks.{index}") for index in (1, 2, 3))

    def settle(self) -> None:
        """Freezes the stem and the slow depthwise filters, which take nearly half of a step on a CPU."""
        self.stem.requires_grad_(False).eval()
        for layer in self.modules():
            if isinstance(layer, FullPrecision):
                layer.requires_grad_(False)

    def forward(self, image: Tensor) -> list[Tensor]:
        maps = [self.stem(self.contrast(image))]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]


class ResNet(nn.Module):
    """O2RNet's backbone in the paper. timm's weights expect ImageNet's normalisation."""

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        self.stages = timm.create_model(name, pretrained=pretrained, features_only=True, out_indices=(2, 3, 4))
        self.widths: list[int] = self.stages.feature_info.channels()  # type: ignore[operator, union-attr]

    def forward(self, image: Tensor) -> list[Tensor]:
        return self.stages((image - 0.45) / 0.225)
