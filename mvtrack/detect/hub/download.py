"""Fetching a model from Hugging Face, once."""

import os
from pathlib import Path

from mvtrack.errors import InputError

WEIGHTS = ("*.safetensors", "pytorch_model*.bin")  # by preference; the second is read without running code


def download(name: str) -> Path:
    """The model's folder in Hugging Face's cache. The network is used only if it is not there."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # they would garble ours, and ignore --quiet
    from huggingface_hub import try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, "preprocessor_config.json")  # fetched last
        if isinstance(cached, str) and has_weights(folder := Path(cached).parent):
            return folder
        from huggingface_hub import snapshot_download

        for weights in WEIGHTS:
            if has_weights(Path(snapshot_download(name, allow_patterns=["config.json", weights]))):
                break
        return Path(snapshot_download(name, allow_patterns=["preprocessor_config.json", "*.index.json"]))
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's, and the system's
        raise InputError(f"the detector '{name}' {_explain(error)}") from error


def has_weights(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for pattern in WEIGHTS)


def _explain(error: Exception) -> str:
    from huggingface_hub.errors import GatedRepoError, HFValidationError, RepositoryNotFoundError

    causes = error, error.__cause__
    if any(isinstance(cause, GatedRepoError) for cause in causes):
        return "is gated: accept its terms on its page at Hugging Face, then run `hf auth login`"
    if any(isinstance(cause, RepositoryNotFoundError | HFValidationError) for cause in causes):
        return (
            "is not a folder, an .onnx file or a public model on Hugging Face. "
            "Check the name; for a private model, run `hf auth login`"
        )
    reason = f" ({error.strerror})" if isinstance(error, OSError) and error.strerror else ""
    return (
        f"is not a folder or an .onnx file, and cannot be downloaded from Hugging Face{reason}. "
        "Check the name and the network, or fetch it on another machine "
        "with `hf download NAME --local-dir FOLDER` and give --detector FOLDER"
    )
