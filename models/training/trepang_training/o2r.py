"""O2RNet: a two-stage detector that also finds what lies behind each object."""

import torch
from torch import Tensor, nn

from .backbones import MobileNet, ResNet
from .branches import CELLS, CELLS_PER_STEP, OccludeeBranch, OccluderBranch, expansions
from .layers import relu
from .regions import Anchored, ProposalNetwork, Pyramid, apply_offsets, pool, propose
from .tisc import Neck

SIZES = ("o2r-mobile", "o2r-resnet18", "o2r-resnet50", "o2r-resnet101")


class O2RNet(nn.Module):
    """Takes RGB from 0 to 1. `expansion` is the paper's t, and `occludee_weight` its λ₂: 0 leaves a Faster R-CNN."""

    largest_stride = 32

    def __init__(
        self, size: str, classes: int, pretrained: bool = False, expansion: int = 1, occludee_weight: float = 0.25
    ) -> None:
        super().__init__()
        self.backbone: MobileNet | ResNet
        self.neck: nn.Module
        if size == "o2r-mobile":
            # Named and shaped as in TISC-Net, so that either can start from the other's weights.
            self.backbone = MobileNet(pretrained)
            self.neck, width, hidden = Neck(self.backbone.widths, 1, relu), 48, 192
        else:
            self.backbone = ResNet(size.removeprefix("o2r-"), pretrained)
            self.neck, width, hidden = nn.Identity(), 256, 1024
        self.expansion, self.occludee_weight = expansion, occludee_weight
        self.pyramid = Pyramid(self.backbone.widths, width)
        self.proposer = ProposalNetwork(width)
        self.occluder = OccluderBranch(width, hidden, classes)
        self.occludee = OccludeeBranch(width, hidden, classes, expansion) if occludee_weight else None

    def forward(self, image: Tensor) -> tuple[Tensor, Anchored]:
        """The finest features, and every anchor's answer."""
        maps = self.pyramid(self.neck(self.backbone(image)))
        return maps[0], self.proposer(maps)

    def regions(self, features: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """Each box's expanded features, and the occluder branch's description of the box itself."""
        margin = self.expansion * CELLS_PER_STEP
        expanded = pool(features, boxes, CELLS, margin)
        return expanded, self.occluder.describe(expanded[..., margin:-margin, margin:-margin])


class BothBranches(nn.Module):
    """The exported graph. Each output has a row a proposal: corners, then a score a class.

    An occluder's row ends with the chance that it is covered. Its occludee is the best of the nine directions.
    """

    def __init__(self, network: O2RNet, proposals: int) -> None:
        super().__init__()
        self.network, self.proposals = network, proposals

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        features, anchored = self.network(image)
        objectness, proposals = propose(anchored, self.proposals)
        expanded, described = self.network.regions(features, proposals)
        logits, offsets = self.network.occluder.predict(described)
        scores = (logits.softmax(1)[:, :-1] * objectness[0, :, None]).sqrt()
        front = torch.cat([apply_offsets(proposals[0], offsets), scores], 1)
        if self.network.occludee is None:
            return torch.cat([front, 0 * scores[:, :1]], 1)[None], 0 * front[None]
        logits, offsets, covered = self.network.occludee(expanded, described)
        boxes = apply_offsets(expansions(proposals[0], self.network.expansion), offsets)
        behind = torch.cat([boxes, logits.softmax(2)[..., :-1]], 2)
        best = behind[..., 4:].amax(2, keepdim=True).topk(1, 1).indices
        behind = behind.gather(1, torch.cat([best] * int(behind.shape[2]), 2))
        return torch.cat([front, covered.sigmoid()], 1)[None], behind.transpose(0, 1)
