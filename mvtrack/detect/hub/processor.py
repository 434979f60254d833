"""The input that a transformers detector expects, read from its two JSON files, so without transformers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mvtrack.resizing import fit
from mvtrack.sources import Size

LONG_SIDES = 416, 768  # pixels, for a model of any size: smaller frames are enlarged, and larger ones shrunk
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # means and deviations
# Pixels, of which the input's sides are multiples. A feature pyramid needs whole cells.
STEPS = {"detr": 1, "conditional_detr": 1, "dab-detr": 1, "deformable_detr": 1, "yolos": 16, "lw_detr": 64}
PYRAMID_STEP = 32


@dataclass(frozen=True)
class Processor:
    mean: tuple[float, ...]  # of pixels from 0 to 1
    std: tuple[float, ...]
    step: int
    side: int | None = None  # the long side of a model that takes any
    stretch: Size | None = None  # every frame is stretched to this
    bounds: Size | None = None  # or is fitted into this
    canvas: Size | None = None  # and then padded to this, of which boxes are fractions

    @classmethod
    def of(cls, config: dict[str, Any], settings: dict[str, Any], image_size: int | None) -> Self:
        """From config.json and preprocessor_config.json. `image_size` scales the sizes that they state."""
        family, backbone = config.get("model_type"), config.get("backbone_config") or {}
        step = STEPS.get(family or "", PYRAMID_STEP)
        stretch, bounds = _size(settings.get("size")), _size(settings.get("size"), "max_")
        canvas = _size(settings.get("pad_size")) if settings.get("do_pad", True) else None
        if family == "rf_detr":
            step = backbone["patch_size"] * backbone["num_windows"]
            stretch = stretch or (None if canvas else (backbone["image_size"],) * 2)
        bounds = bounds or canvas
        if image_size and (own := stretch or bounds):
            stretch, bounds, canvas = (
                size and _in_steps(fit(size, image_size * max(size) / max(own)), step)
                for size in (stretch, bounds, canvas)
            )
        return cls(*_scaling(settings), step, image_size, stretch, bounds, canvas)

    def input_size(self, frame: Size, side: int | None = None) -> Size:
        """The size to which a frame is scaled, before any padding."""
        if self.stretch:
            return self.stretch
        if self.bounds:
            (width, height), (wide, high) = frame, self.bounds
            size = min(wide, width * high // height), min(high, height * wide // width)
        else:
            size = fit(frame, side or self.side or int(np.clip(max(frame), *LONG_SIDES)))
        return _in_steps(size, 1 if self.canvas else self.step)


def _scaling(settings: dict[str, Any]) -> tuple[tuple[float, ...], tuple[float, ...]]:
    mean, std = (0.0,) * 3, (1.0,) * 3
    if settings.get("do_normalize", "RTDetr" not in settings.get("image_processor_type", "")):
        mean, std = settings.get("image_mean") or IMAGENET[0], settings.get("image_std") or IMAGENET[1]
    white = 255 * (settings.get("rescale_factor", 1 / 255) if settings.get("do_rescale", True) else 1)
    if not (np.isfinite([*np.ravel(mean), *np.ravel(std)]).all() and np.all(std) and white > 0):
        raise ValueError("image_mean, image_std or rescale_factor is impossible")
    return tuple(np.ravel(mean) / white), tuple(np.ravel(std) / white)


def _size(stated: Any, prefix: str = "") -> Size | None:
    sides = stated if isinstance(stated, dict) else {}
    width, height = sides.get(f"{prefix}width"), sides.get(f"{prefix}height")
    return (int(width), int(height)) if width and height else None


def _in_steps(size: Size, step: int) -> Size:
    return max(size[0] // step, 1) * step, max(size[1] // step, 1) * step
