"""A transformers detector as one module, from pixels to labelled boxes."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from mvtrack.classes import kind
from mvtrack.detect.labels import OTHER
from mvtrack.errors import InputError

IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}


class Transformer(nn.Module):
    mean: Tensor
    std: Tensor
    labels: Tensor
    kin: Tensor

    def __init__(self, model: nn.Module, processing: dict[str, Any], labels: np.ndarray) -> None:
        super().__init__()
        self.model = model
        scaling = IMAGENET | processing if processing.get("do_normalize", True) else {}
        self.register_buffer("mean", torch.tensor(scaling.get("image_mean", 0.0)).reshape(-1, 1, 1))
        self.register_buffer("std", torch.tensor(scaling.get("image_std", 1.0)).reshape(-1, 1, 1))
        self.register_buffer("labels", torch.tensor(labels))
        kin = (kind(labels)[:, None] == kind(labels)) & (labels != OTHER) & (labels != OTHER)[:, None]
        self.register_buffer("kin", torch.tensor(kin).float())  # which classes are of one kind

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Corners as fractions of the image (B, Q, 4), scores (B, Q) and labels (B, Q)."""
        output = self.model(pixel_values=(images - self.mean) / self.std)
        with torch.autocast(images.device.type, enabled=False):
            logits, boxes = output.logits.float(), output.pred_boxes.float()
            softmax = logits.shape[-1] > len(self.labels)  # it has a last column for "no object"
            chances = logits.softmax(-1)[..., :-1] if softmax else logits.sigmoid()
            score, best = (chances * (self.labels != OTHER)).max(-1)
            if softmax:  # a van that is half car and half truck is surely a vehicle
                score = (chances * self.kin[best]).sum(-1)
            centre, half = boxes[..., :2], boxes[..., 2:] / 2
            return torch.cat([centre - half, centre + half], -1), score, self.labels[best]


def load_transformer(folder: Path, processing: dict[str, Any], labels: np.ndarray, name: str) -> Transformer:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model, report = transformers.AutoModelForObjectDetection.from_pretrained(
            folder,
            trust_remote_code=False,
            attn_implementation="eager",  # a configuration could otherwise name a kernel to download
            dtype=torch.float32,
            output_loading_info=True,
        )
    except Exception as error:  # a foreign or damaged model fails in any of several libraries
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be loaded as a detector: {reason}") from error
    if missing := sorted(report["missing_keys"]):  # transformers would fill them with noise
        raise InputError(f"{name} is not a trained detector: its weights lack {missing[0]}")
    return Transformer(model, processing, labels).eval()
