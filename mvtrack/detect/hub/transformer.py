"""A transformers detector as one module, from pixels to logits and boxes."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from mvtrack.detect.hub.detr import Detr
from mvtrack.detect.hub.processor import Processor
from mvtrack.errors import InputError


class Transformer(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, model: nn.Module, processor: Processor) -> None:
        super().__init__()
        self.model, self.canvas = model, processor.canvas
        self.register_buffer("mean", torch.tensor(processor.mean, dtype=torch.float32).reshape(-1, 1, 1))
        self.register_buffer("std", torch.tensor(processor.std, dtype=torch.float32).reshape(-1, 1, 1))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (B, Q, classes), and centres and sizes as fractions of the padded image (B, Q, 4)."""
        pixels = (images - self.mean) / self.std
        if isinstance(self.model, Detr):
            return self.model(pixels)
        inputs = {"pixel_values": pixels}
        if self.canvas:
            margins = 0, self.canvas[0] - pixels.shape[3], 0, self.canvas[1] - pixels.shape[2]
            inputs["pixel_values"] = functional.pad(pixels, margins)
            if self.model.config.model_type != "yolos":  # type: ignore[union-attr]
                inputs["pixel_mask"] = functional.pad(torch.ones_like(pixels[:, 0]), margins).long()
        output = self.model(**inputs)
        return output.logits, output.pred_boxes


def load_transformer(folder: Path, processor: Processor, name: str, plain_detr: bool) -> Transformer:
    try:
        model = Detr(load_file(folder / "model.safetensors")) if plain_detr else _load(folder)
    except Exception as error:  # a foreign or damaged model fails in any of several libraries
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be loaded as a detector from {folder}: {reason}") from error
    return Transformer(model, processor).eval()


def _load(folder: Path) -> nn.Module:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model, report = transformers.AutoModelForObjectDetection.from_pretrained(
        folder,
        trust_remote_code=False,
        attn_implementation="eager",  # a configuration could otherwise name a kernel to download
        dtype=torch.float32,
        output_loading_info=True,
    )
    if missing := sorted(report["missing_keys"]):  # transformers would fill them with noise
        raise ValueError(f"its weights lack {missing[0]}")
    return model
