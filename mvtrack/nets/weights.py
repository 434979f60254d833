"""Weights files: our own safetensors, and released CrossMOT and FairMOT checkpoints."""

import re
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file
from safetensors.torch import save as serialize
from torch import Tensor, nn

from mvtrack.errors import InputError
from mvtrack.nets.design import DLA, Design, stored_design
from mvtrack.nets.joint import JointNet

EXTRA = "heads."  # the prefix of tensors that are not the joint network's
UNUSED = re.compile(r"base\.(fc|level[34]\.project)\.")  # the authors' network never runs these
TRUNK = re.compile(r"^(?=(base|dla_up|ida_up)\.)")


def save(path: Path, network: JointNet, heads: Mapping[str, nn.Module] | None = None) -> None:
    """Writes the network and any further heads, whole or not at all."""
    state = network.state_dict() | nn.ModuleDict(heads).state_dict(prefix=EXTRA)
    # Kernels are nearly all of the file and lose nothing in half precision. Running variances would.
    tensors = {key: (value.half() if value.ndim > 1 else value).contiguous() for key, value in state.items()}
    write_whole(path, serialize(tensors, network.design.metadata()))


def write_whole(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def load(path: Path) -> JointNet:
    """The network in evaluation mode. Nothing is downloaded, and no code in the file is run."""
    design = stored_design(path)
    design, state = released(path) if design is None else (design, load_file(path))
    network = JointNet(design)
    try:
        network.load_state_dict({key: value for key, value in state.items() if not key.startswith(EXTRA)})
    except RuntimeError as error:
        first = str(error).splitlines()[1].strip()[:200]
        raise InputError(f"{path} does not fit a {design.backbone} joint network: {first}") from None
    return network.eval()


def load_head(path: Path, name: str) -> dict[str, Tensor]:
    """The state of a head that was saved beside the network; empty if the file has none of that name."""
    state, prefix = load_file(path) if stored_design(path) else {}, f"{EXTRA}{name}."
    return {key.removeprefix(prefix): value for key, value in state.items() if key.startswith(prefix)}


def released(path: Path) -> tuple[Design, dict[str, Tensor]]:
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)["state_dict"]
        state = {key.removeprefix("module."): value for key, value in stored.items()}
        design = Design(DLA, embedding=len(state["id.2.bias"]), single_view="single_view_id.2.bias" in state)
    except Exception as error:  # unpickling a foreign file can raise anything
        if "not in the zipfile format" in str(error):
            raise InputError(
                f"{path} is damaged, or in the format from before PyTorch 1.6, which PyTorch "
                f"{torch.__version__} does not load safely. If you trust it, load it and save it again with "
                "torch.save"
            ) from None
        raise InputError(
            f"{path} is neither a network from `mvtrack train` nor a CrossMOT or FairMOT checkpoint, "
            "or it holds pickled objects, which are never loaded"
        ) from None
    return design, {TRUNK.sub("trunk.", key): value for key, value in state.items() if not UNUSED.match(key)}
