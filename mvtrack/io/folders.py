"""Which of the things in a folder are footage. What could be, and is not taken, is named in a warning."""

import logging
from collections.abc import Sequence
from pathlib import Path

from mvtrack.errors import InputError
from mvtrack.io.file_names import (
    DIGITS,
    IMAGE_SUFFIXES,
    RECORD,
    STRAY,
    VIDEO_SUFFIXES,
    entries,
    files_in,
    folders_in,
    listed,
    natural_order,
    suffixes,
)

# Any other file may be a video. Cameras write lrv, lrf and thm as previews, and srt for their position.
OTHER_SUFFIXES = suffixes(
    "7z csv db docx geojson gpx gz html ini ipynb json log lrf lrv mat md mp3 npy npz onnx pdf pkl pt pth py "
    "safetensors sh srt svg tar thm toml tsv txt wav xlsx xml yaml yml zip"
)
KNOWN_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES | OTHER_SUFFIXES
FEW_IMAGES = 10  # beside longer footage, fewer are masks or stills
SMALLEST_VIDEO = 10_000  # bytes


def views_in(scene: Path, candidates: Sequence[Path]) -> list[Path]:
    """A scene's videos, and those of the `candidates` among its folders that hold a view's frames."""
    videos = files_in(scene, VIDEO_SUFFIXES)
    counts = {folder: len(_frames(folder)) for folder in candidates if not STRAY.search(folder.name)}
    long = videos + [folder for folder, count in counts.items() if count >= FEW_IMAGES]
    patterns = {DIGITS.sub("0", path.stem) for path in long}
    stills = [path for path in counts if not long or path in long or DIGITS.sub("0", path.name) in patterns]
    return sorted(videos + stills, key=natural_order)


def warn_of_others(scene: Path, views: Sequence[Path]) -> None:
    """Names what lies beside a scene's views, and could be one too."""
    others = [path for path in inner_folders(scene) if path not in views and holds_footage(path)]
    others += [path for path in _unknown_files(scene) if path not in views]
    if len(loose := _frames(scene)) >= FEW_IMAGES and scene not in views:
        others += loose
    if others:
        _warn(f"{scene}: left out {listed(others)}. To track other views than these, name each of them")


def footage_in(camera: Path) -> Path:
    """What the folder of one camera stands for: its frames or its video, and not a mask beside them."""
    if (camera / "img1").is_dir():
        return camera / "img1"
    videos, images = files_in(camera, VIDEO_SUFFIXES), _frames(camera)
    if len(images) >= FEW_IMAGES:
        if videos:
            _warn(f"{camera}: left out {listed(videos)}, and took the images")
        return camera
    inner = [path for path in inner_folders(camera) if len(_frames(path)) > len(images)]
    found = videos or [path for path in inner if not STRAY.search(path.name)]
    if len(found) > 1:
        raise InputError(f"{camera} holds {listed(found)}, but is given as one view: name the one to take")
    if not found and (unknown := _unknown_files(camera)):
        raise InputError(f"{camera} holds {listed(unknown)}: if that is the video, give the file itself")
    return found[0] if found else camera


def holds_footage(folder: Path) -> bool:
    """Whether it has a video or frames, directly or in a folder of its own."""
    places = [folder, *inner_folders(folder)]
    return any(files_in(place, VIDEO_SUFFIXES) or has_frames(place) for place in places)


def has_frames(folder: Path) -> bool:
    return any(map(_is_frame, entries(folder)))


def inner_folders(folder: Path) -> list[Path]:
    """But for those of boxes, and mvtrack's outputs."""
    return [p for p in folders_in(folder) if p.name not in ("gt", "det") and not (p / RECORD).exists()]


def _frames(folder: Path) -> list[Path]:
    return sorted(filter(_is_frame, entries(folder)))


def _is_frame(path: Path) -> bool:
    """A numbered `snapshot_0001.jpg` may be a frame, but `roi.jpg` is none."""
    return path.suffix.lower() in IMAGE_SUFFIXES and bool(
        DIGITS.search(path.stem) or not STRAY.search(path.stem)
    )


def _unknown_files(folder: Path) -> list[Path]:
    paths = (path for path in entries(folder) if path.suffix.lower() not in KNOWN_SUFFIXES)
    return sorted(path for path in paths if path.is_file() and path.stat().st_size >= SMALLEST_VIDEO)


def _warn(message: str) -> None:
    logging.getLogger(__name__).warning(message)
