"""Outlines a boxed animal with SAM 2.1."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch

from .backbones import IMAGENET_DEVIATION, IMAGENET_MEAN

SAM = "facebook/sam2.1-hiera-tiny"
# The crop's side, in longer sides of the box.
CONTEXT = 2.0
MASK_SIDE = 192
# A finer input takes ten times as long, and outlined these small, blurred animals no better.
SAM_SIDE = 384
# Spines and wisps thinner than this share of the body are not part of its length.
THINNEST = 0.3


@dataclass
class Body:
    """A mask of one connected body, and where it lies: photo = `corner` + `scale` × mask."""

    mask: np.ndarray
    corner: np.ndarray
    scale: float
    confidence: float


def surroundings(
    image: np.ndarray, box: np.ndarray, context: float, side: int, interpolation: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """A square around the box, from 0 to 1, with its corner in the photo and its zoom.

    Each channel is stretched over its whole range, because green water hides a body from SAM as it does from people.
    """
    extent = context * max(float((box[2:] - box[:2]).max()), 1)
    corner, zoom = (box[:2] + box[2:] - extent) / 2, side / extent
    matrix = np.c_[np.eye(2) * zoom, (0.5 - corner) * zoom - 0.5]
    crop = cv2.warpAffine(image, matrix, (side, side), flags=interpolation, borderMode=cv2.BORDER_REPLICATE)
    low, high = np.percentile(crop[::4, ::4], [1, 99], (0, 1))
    return ((crop - low) / np.maximum(high - low, 8)).clip(0, 1), corner, zoom


def largest_part(mask: np.ndarray) -> np.ndarray:
    """With its holes filled."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return cv2.fillPoly(np.zeros_like(mask), sorted(contours, key=cv2.contourArea)[-1:], (1,))


def without_spines(mask: np.ndarray) -> np.ndarray:
    radius = int(THINNEST * cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 5).max())
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
    return largest_part(cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc))


class Outliner:
    def __init__(self, model: str, device: str, bfloat16: bool) -> None:
        from transformers import Sam2Config, Sam2Model  # Takes seconds, which other commands need not wait.

        config: Any = Sam2Config.from_pretrained(model)
        config.prompt_encoder_config.image_size = SAM_SIDE
        config.vision_config.backbone_feature_sizes = [[SAM_SIDE // stride] * 2 for stride in (4, 8, 16)]
        self.device, self.bfloat16 = torch.device(device), bfloat16
        self.sam = Sam2Model.from_pretrained(model, config=config).to(self.device).eval()

    @torch.no_grad()
    def body(self, image: np.ndarray, box: np.ndarray) -> Body:
        crop, corner, zoom = surroundings(image, box, CONTEXT, SAM_SIDE, cv2.INTER_CUBIC)
        pixels = ((crop - IMAGENET_MEAN) / IMAGENET_DEVIATION).transpose(2, 0, 1)[None]
        prompt = ((box - np.tile(corner, 2)) * zoom)[None, None]
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            features = self.sam.get_image_embeddings(torch.tensor(pixels, dtype=torch.float32, device=self.device))
        found = self.sam(
            image_embeddings=[level.float() for level in features],
            input_boxes=torch.tensor(prompt, dtype=torch.float32, device=self.device),
        )
        confidence, best = found.iou_scores[0, 0].max(0)
        logits = cv2.resize(found.pred_masks[0, 0, best].cpu().numpy(), (MASK_SIDE,) * 2)
        mask = without_spines(largest_part((logits > 0).astype(np.uint8)))
        return Body(mask, corner, SAM_SIDE / zoom / MASK_SIDE, float(confidence))
