"""The second look: is this a sea cucumber? It rests on a large classifier that has seen thousands of species."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from .backbones import IMAGENET_DEVIATION, IMAGENET_MEAN
from .glimpses import Verdicts

SIZE = "second-look"
CLASSIFIER = "convnext_tiny.in12k_ft_in1k"
IMAGENET_SEA_CUCUMBER = 329
# The last stage's 768, and the stage before's 384 twice: over the middle of the window, and over all of it.
FEATURES = 768 + 2 * 384
# Keeps the head from leaning on what only the training photos have in common.
SHRINKAGE = 0.03
# ImageNet's own verdict is added at this weight. It is right about sharp photos of species that the data lacks.
IMAGENET_WEIGHT = 0.2
# Its log odds for a murky sea cucumber are about this, so it must count neither for nor against one.
IMAGENET_NEUTRAL = -5.0
IMAGENET_LOWEST = -7.0


class ImageNetJudge(nn.Module):
    """A frozen ConvNeXt. It takes RGB from 0 to 1."""

    mean: Tensor
    deviation: Tensor
    rivals_only: Tensor

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.classifier: Any = timm.create_model(CLASSIFIER, pretrained=pretrained).requires_grad_(False)
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN).reshape(3, 1, 1), False)
        self.register_buffer("deviation", torch.tensor(IMAGENET_DEVIATION).reshape(3, 1, 1), False)
        self.register_buffer("rivals_only", -100.0 * (torch.arange(1000) == IMAGENET_SEA_CUCUMBER), False)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The log odds of a sea cucumber against ImageNet's 999 other classes, and the features behind them."""
        stages, head = self.classifier.stages, self.classifier.head
        parts = stages[:3](self.classifier.stem((images - self.mean) / self.deviation))
        whole = head(stages[3](parts), pre_logits=True)
        rim = int(parts.shape[2]) // 4
        features = torch.cat([whole, parts[:, :, rim:-rim, rim:-rim].mean((2, 3)), parts.mean((2, 3))], 1)
        logits = head.fc(whole).float()
        rivals = logits + self.rivals_only
        # The log of the sum of their odds, written so that half precision cannot overflow.
        best = rivals.amax(1, keepdim=True)
        together = best + (rivals - best).exp().sum(1, keepdim=True).log()
        return logits[:, IMAGENET_SEA_CUCUMBER : IMAGENET_SEA_CUCUMBER + 1] - together, features.float()


class SecondLook(nn.Module):
    """Gives the log odds of a sea cucumber. Only one layer learns, so the classifier forgets nothing."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.judge = ImageNetJudge(pretrained)
        self.standardise = nn.BatchNorm1d(FEATURES, affine=False, momentum=0.05)
        self.verdict = nn.Linear(FEATURES, 1)
        nn.init.zeros_(self.verdict.weight)

    def forward(self, images: Tensor) -> Tensor:
        imagenet, features = self.judge(images)
        learned = self.verdict(self.standardise(features)).float()
        # In training the layer would learn to cancel ImageNet's verdict, which is poor on the murky training photos.
        if self.training:
            return learned
        return learned + IMAGENET_WEIGHT * (imagenet.clamp(min=IMAGENET_LOWEST) - IMAGENET_NEUTRAL)


def second_look_losses(network: SecondLook, images: Tensor, truth: Verdicts) -> dict[str, Tensor]:
    return {
        "verdict": functional.binary_cross_entropy_with_logits(network(images)[:, 0], truth.is_animal),
        "shrinkage": SHRINKAGE * network.verdict.weight.square().sum(),
    }
