"""timm's backbones as feature extractors."""

import logging
from collections.abc import Sequence
from typing import Any

import timm
from huggingface_hub import try_to_load_from_cache

from mvtrack.errors import InputError

# It would warn that the classifier's weights go unused.
logging.getLogger("timm.models._builder").setLevel(logging.ERROR)

REMEDY = "give --weights, another --backbone or --no-pretrained"


def create_backbone(
    name: str, pretrained: bool, levels: Sequence[int] | None = None, remedy: str = REMEDY
) -> Any:
    """Pretrained weights that are already in the cache are used without asking the hub."""
    repository = pretrained and getattr(timm.get_pretrained_cfg(name), "hf_hub_id", None)
    cached = repository and try_to_load_from_cache(repository, "model.safetensors")
    source = {"file": cached} if isinstance(cached, str) else None
    try:
        return timm.create_model(name, pretrained, None, source, features_only=True, out_indices=levels)
    except (OSError, RuntimeError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"cannot get timm's {name} ({reason}): go online once, or {remedy}") from None
