"""A folder of images as the frames of a view."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from mvtrack.errors import InputError
from mvtrack.io.file_names import DIGITS, IMAGE_SUFFIXES, STRAY, files_in, listed
from mvtrack.io.limit_checks import check_footage
from mvtrack.resizing import resize
from mvtrack.settings import DEFAULT_FPS

logger = logging.getLogger(__name__)

RARE = 0.2  # times the frames: so few images that are named in another way are strays
RATE = re.compile(r"""(?im)^\s*frameRate[ \t]*[=:][ \t"']*([1-9]\d*[.,]?\d*)\b""")
SIDEWAYS = {5, 6, 7, 8}  # the EXIF orientations that swap width and height


class ImageFiles:
    def __init__(self, path: Path) -> None:
        self.files: Sequence[Path] = frame_files(path) if path.is_dir() else [path]
        if not self.files:
            raise InputError(f"{path} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))})")
        try:
            self.size = upright_size(self.files[0])
        except OSError as error:
            raise InputError(f"{self.files[0]} cannot be read as an image") from error
        check_footage(path, self.size, len(self.files))
        rate = sequence_rate(path)
        self.times = np.arange(len(self.files)) / (rate or DEFAULT_FPS)
        self.stored_size, self.rate_stated = self.size, rate is not None
        self.entries = np.arange(len(self.files))

    def decode(
        self, indices: Iterable[int], size: tuple[int, int]
    ) -> Iterator[tuple[int, np.ndarray | None]]:
        for index in indices:
            image = self._load(self.files[index])
            yield index, None if image is None else resize(image, size)

    def _load(self, file: Path) -> np.ndarray | None:
        try:
            size = upright_size(file)
        except OSError:
            return None
        if size != self.size:
            sizes = "{}x{}, but {} is {}x{}".format(*size, self.files[0].name, *self.size)
            raise InputError(f"{file} is {sizes}: a view's images must have one size")
        flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH  # which apply EXIF rotation
        image = cv2.imdecode(np.fromfile(file, np.uint8), flags)
        if image is None:
            return None
        return cv2.cvtColor(to_bytes(image), cv2.COLOR_GRAY2RGB if image.ndim == 2 else cv2.COLOR_BGR2RGB)


def to_bytes(image: np.ndarray) -> np.ndarray:
    """Machine-vision cameras leave 10 or 12 bits unscaled in 16, where they would show as black."""
    if image.dtype == np.uint8:
        return image
    brightest = np.nanmax(image)
    whites = (1, 255, 1023, 4095) if image.dtype.kind == "f" else (1023, 4095)
    return cv2.convertScaleAbs(image, alpha=255 / next((w for w in whites if brightest <= w), 65535))


def upright_size(file: Path) -> tuple[int, int]:
    """From the header alone, so that an outsized image is refused before it is decoded."""
    try:
        with Image.open(file) as image:
            # The base class reads what the header held; PNG's own method would decode the pixels.
            turned = Image.Image.getexif(image).get(ExifTags.Base.Orientation) in SIDEWAYS
            return image.size[::-1] if turned and image.format != "TIFF" else image.size  # TIFF's is upright
    except Image.DecompressionBombError as error:
        raise InputError(f"{file} is too large: {error}") from None


def frame_files(folder: Path) -> list[Path]:
    """A folder's images in natural order (2 before 10), less strays such as `preview.png` among numbers."""
    files = files_in(folder, IMAGE_SUFFIXES)
    pattern = {file: DIGITS.sub("0", file.stem) for file in files}
    counts = Counter(pattern[file] for file in [f for f in files if not STRAY.search(f.stem)] or files)
    most = max(counts.values(), default=0)
    rare = max(RARE * most, 1) if 2 * most > counts.total() > 1 else 0
    if strays := [file for file in files if counts[pattern[file]] <= rare]:
        logger.warning(f"{folder}: left out {listed(strays)}, named unlike the frames")
    files = [file for file in files if counts[pattern[file]] > rare]
    check_numbering(files)
    return files


def check_numbering(files: Sequence[Path]) -> None:
    """Warns of a gap or a repeat in names that count up, as all later frames would be out of step."""
    numbers = [int(found[-1]) for file in files if (found := DIGITS.findall(file.stem))]
    steps = [after - before for before, after in pairwise(numbers)]
    if len(numbers) == len(files) and len(steps) > steps.count(1) >= len(steps) // 2 > 0:
        at = next(index for index, step in enumerate(steps, 1) if step != 1)
        logger.warning(
            f"{files[at]} follows {files[at - 1].name}, and is taken as frame {at + 1}: "
            "images are counted, whatever numbers their names skip or repeat"
        )


def sequence_rate(folder: Path) -> float | None:
    """The frame rate in MOTChallenge's `seqinfo.ini` beside the folder."""
    info = folder.parent / "seqinfo.ini"
    if not info.is_file():
        return None
    if found := RATE.search(info.read_text("utf-8-sig", errors="replace")):
        return float(found[1].replace(",", "."))
    logger.warning(f"{info} has no line such as frameRate=25: taking {DEFAULT_FPS:g}, unless you give --fps")
    return None
