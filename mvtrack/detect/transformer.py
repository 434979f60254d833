"""A transformers detector as one module, from pixels to labelled boxes."""

from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from mvtrack.errors import InputError

IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}


class Transformer(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, model: nn.Module, processing: dict[str, Any]) -> None:
        super().__init__()
        self.model = model
        scaling = IMAGENET | processing if processing.get("do_normalize", True) else {}
        self.register_buffer("mean", torch.tensor(scaling.get("image_mean", 0.0)).reshape(-1, 1, 1))
        self.register_buffer("std", torch.tensor(scaling.get("image_std", 1.0)).reshape(-1, 1, 1))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (B, Q, classes), and centres and sizes as fractions of the image (B, Q, 4)."""
        output = self.model(pixel_values=(images - self.mean) / self.std)
        return output.logits, output.pred_boxes


def load_transformer(folder: Path, processing: dict[str, Any], name: str) -> Transformer:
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
    return Transformer(model, processing).eval()
