"""O2RNet's second stage: the occluder branch, the feature expansion structure and the occludee branch."""

import torch
from torch import Tensor, nn

from .regions import centres_and_sizes

CELLS = 6
CELLS_PER_STEP = 2
# The proposal itself and its k = 8 expansions, row by row.
DIRECTIONS = [(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1)]


def expansions(boxes: Tensor, steps: int) -> Tensor:
    """[boxes, 9, 4]: the window that each direction adds to a proposal."""
    shifts = torch.tensor(DIRECTIONS, device=boxes.device).repeat(1, 2) * (steps * CELLS_PER_STEP / CELLS)
    return boxes[:, None] + shifts * torch.cat([centres_and_sizes(boxes)[1]] * 2, 1)[:, None]


class Predictor(nn.Module):
    """Class logits, with the background last, and box offsets."""

    def __init__(self, hidden: int, classes: int) -> None:
        super().__init__()
        self.classify, self.regress = nn.Linear(hidden, classes + 1), nn.Linear(hidden, 4)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.classify(x).float(), self.regress(x).float() / 4


def dense(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.LayerNorm(outputs), nn.ReLU())


class OccluderBranch(nn.Module):
    """Faster R-CNN's head: what the proposal itself holds."""

    def __init__(self, width: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.describe = nn.Sequential(nn.Flatten(), dense(width * CELLS**2, hidden), dense(hidden, hidden))
        self.predict = Predictor(hidden, classes)


class OccludeeBranch(nn.Module):
    """What lies behind the proposal's object in each direction, and whether that object is itself covered."""

    def __init__(self, width: int, hidden: int, classes: int, steps: int) -> None:
        super().__init__()
        slim, self.margin = width // 2, steps * CELLS_PER_STEP
        self.occluder_map = nn.Sequential(
            nn.Conv2d(width, slim, 3, 2, 1),
            nn.ReLU(),
            nn.Conv2d(slim, slim, 3, padding=1),
            nn.ReLU(),
            nn.Upsample(scale_factor=2),
            nn.Conv2d(slim, 1, 1),
        )
        self.blend = nn.Sequential(nn.Conv2d(width, slim, 3, padding=1), nn.ReLU())
        # One dense layer, slid to the nine windows.
        self.windows = nn.Conv2d(slim, hidden // 2, CELLS, self.margin)
        self.from_occluder = nn.Linear(hidden, hidden // 2)
        self.direction = nn.Parameter(torch.zeros(len(DIRECTIONS), hidden // 2))
        self.describe = nn.Sequential(nn.LayerNorm(hidden // 2), nn.ReLU(), dense(hidden // 2, hidden // 2))
        self.predict = Predictor(hidden // 2, classes)
        self.covered = nn.Sequential(nn.Flatten(), dense(len(DIRECTIONS) * hidden // 2, 64), nn.Linear(64, 1))

    def forward(self, expanded: Tensor, occluder: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        windows = self.windows(self.blend(expanded + self.occluder_map(expanded)))
        windows = windows.reshape(-1, *self.direction.shape[::-1]).transpose(1, 2)
        described = self.describe(windows + self.from_occluder(occluder)[:, None] + self.direction)
        logits, offsets = self.predict(described)
        return logits, offsets, self.covered(described).float()
