"""What a joint network is, apart from its weights. Reading it from a file needs no torch."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open

from mvtrack.errors import InputError
from mvtrack.limits import IMAGE_SIZE_RANGE

FORMAT = 2  # of weights files. Format 1 is the same, with embeddings always and only the built-in classes
LIGHT = "mobilenetv3_large_100"
DLA = "dla34"
PAPER_SIZE = (1088, 608)  # pixels
STRIDE = 4  # pixels in a cell of the heatmap
COARSEST = 32  # the last level's stride, of which the input's sides are multiples
MAX_EMBEDDING = 4096


@dataclass(frozen=True)
class Design:
    backbone: str = LIGHT  # a timm architecture
    classes: tuple[str, ...] = ("person",)
    size: tuple[int, int] = PAPER_SIZE  # frames are scaled to fit this long and short side
    embedding: int = 128  # the length of an embedding; 0 for a network that only detects
    single_view: bool = True  # FairMOT has one embedding for both uses

    def __post_init__(self) -> None:
        long, short = self.size
        named = self.classes and all(isinstance(name, str) for name in self.classes)
        if not (named and 0 < short <= long <= IMAGE_SIZE_RANGE[1] and 0 <= self.embedding <= MAX_EMBEDDING):
            raise ValueError(f"there is no such network as {self}")

    @property
    def weak(self) -> float:
        """The score under which a peak is noise. A detector meets footage that it was not trained on."""
        return 0.15 if self.embedding else 0.1

    def fit(self, frame: tuple[int, int]) -> tuple[int, int]:
        """The width and height at which the network sees a frame."""
        scale = min(self.size[0] / max(frame), self.size[1] / min(frame))
        return max(round(frame[0] * scale), 1), max(round(frame[1] * scale), 1)

    def metadata(self) -> dict[str, str]:
        return {"mvtrack": json.dumps({"format": FORMAT, "design": asdict(self)})}


def padded(side: float) -> int:
    return int(-(-side // COARSEST) * COARSEST)


def stored_design(path: Path) -> Design | None:
    """The design in one of our weights files, or None for another kind, such as a released checkpoint."""
    if not path.is_file():
        raise InputError(f"{path}: no such weights file")
    with path.open("rb") as head:
        if not head.read(9).endswith(b"{"):  # how a safetensors file starts
            return None
    try:
        with safe_open(path, "numpy") as file:
            stored = json.loads(file.metadata()["mvtrack"])
        if stored["format"] > FORMAT:
            raise InputError(f"{path} was written by a newer mvtrack (format {stored['format']}): upgrade")
        fields = stored["design"]
        return Design(**fields | {"classes": tuple(fields["classes"]), "size": tuple(fields["size"])})
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a network from `mvtrack train` ({error})") from None


def is_ours(path: Path) -> bool:
    try:
        return stored_design(path) is not None
    except InputError:
        return False
