"""How a text file lays out its boxes: by its header, or else by what its first rows look like."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from mvtrack.errors import InputError
from mvtrack.io.csv_columns import NUMBER, column_name, is_blank, split, to_number
from mvtrack.io.mot.checked_rows import COLUMNS, MOST, NEEDED
from mvtrack.limits import MAX_VIEWS

HEADINGS = {  # the names that headers give each column
    "frame": "frame(id|no|num|number|index|idx)?",
    "id": "(track|tracker|tracking|object|obj|target|person|global)?id|identity|track",
    "left": "(bb|bbox|box)?(left|x|x1|xmin|xtl|(?P<centre>[cx]{2}|xcent(er|re)|cent(er|re)x))",
    "top": "(bb|bbox|box)?(top|y|y1|ymin|ytl|(?P<centre>[cy]{2}|ycent(er|re)|cent(er|re)y))",
    "width": "(bb|bbox|box)?(width|w|(?P<corner>right|x2|xmax|xbr))",
    "height": "(bb|bbox|box)?(height|h|(?P<corner>bottom|y2|ymax|ybr))",
    "score": "score|conf|confidence|flag|consider",
    "class": "class|classid|cls|label|category|categoryid",
    "visibility": "vis|visibility",
    "name": "(class|label|category)name",  # of the class
    "camera": "(camera|cam|view)(id|name|no)?",
}
CAMERA_FIRST = "camera id frame left top width height"  # AI City's and DukeMTMC's
DARKLABEL = "frame name id left top width height"
KITTI = "frame id name - - - left top width height - - - - - - - score"
VATIC = "id left top width height frame lost - - name"  # the Stanford Drone Dataset's too
REGULAR = 0.7  # the share of a track's steps that are its usual one, at least


@dataclass(frozen=True)
class Dialect:
    delimiter: str | None  # None for runs of white space
    width: int
    places: dict[str, int]  # of the columns that it has
    corners: bool | None = (
        None  # whether it has the right and the bottom in place of a size, if that is known
    )
    centres: bool = False  # whether it has the centre in place of the left and the top
    ragged: bool = False  # whether a row may end in empty cells; a short MOT row may be a cut one


def dialect_of(path: Path, above: Sequence[str], lines: Sequence[str]) -> Dialect:
    """`above` are the titles and any header, and `lines` the first rows."""
    delimiter = delimiter_of(lines[0])
    row = split(lines[0], delimiter)
    for number, line in reversed(list(enumerate(above, 1))):
        if len(named := named_columns(header := split(line, delimiter))) >= 3:
            return _by_header(f"{path}, line {number}", named, len(header), len(row), delimiter)

    def known(columns: str, corners: bool | None) -> Dialect:
        places = {name: place for place, name in enumerate(columns.split()[: len(row)]) if name != "-"}
        return Dialect(delimiter, len(row), places, corners)

    words = [
        place for place, cell in enumerate(row) if cell[:1].isalpha() and cell.lower() not in ("nan", "inf")
    ]
    if words == [2] and len(row) in (17, 18):
        return known(KITTI, True)
    if words == [9] and len(row) == 10 and set(row[6:9]) <= {"0", "1"}:
        return known(VATIC, True)
    if words == [1] and len(row) == 7:
        return known(DARKLABEL, None)
    if _has_camera_first(split(line, delimiter) for line in lines):
        return known(CAMERA_FIRST, None)
    if not NEEDED <= len(row) <= MOST:
        raise InputError(
            f"{path}, line {len(above) + 1}: {len(row)} columns, where a MOT row has {NEEDED} to {MOST} "
            "(frame, id, left, top, width, height, ...): a header can name others"
        )
    return known(" ".join(COLUMNS), None)


def named_columns(header: Sequence[str]) -> dict[str, tuple[int, str | None]]:
    """Where a header puts each column that it names, and whether as a "corner" or a "centre"."""
    found: dict[str, tuple[int, str | None]] = {}
    for place, cell in enumerate(header):
        for column, pattern in HEADINGS.items():
            match = re.fullmatch(pattern, column_name(cell))
            if match and (column not in found or found[column][1] == "centre"):
                found[column] = place, next((k for k, v in match.groupdict().items() if v), None)
    return found


def is_row(line: str) -> bool:
    """Tells a row, even a damaged one, from a title or a header."""
    fields = re.findall(r'[^,;"\s]+', line)
    numeric = [bool(NUMBER.fullmatch(field)) for field in fields]
    numbered_header = len(fields) >= NEEDED and fields == [str(k) for k in range(len(fields))]
    return not (is_blank(line) or numbered_header) and (numeric[:2] == [True, True] or sum(numeric) > 4)


def delimiter_of(line: str) -> str | None:
    """Commas come last, because they may be decimal marks."""
    for delimiter in ";\t":
        if line.count(delimiter) >= NEEDED - 1 and f",{delimiter}" not in line:
            return delimiter
    spaced = len(line.split()) >= NEEDED and not re.search(r",\s|\s,", line.strip())
    return None if spaced else next((delimiter for delimiter in ",;" if delimiter in line), None)


def _by_header(
    where: str, named: dict[str, tuple[int, str | None]], cells: int, width: int, delimiter: str | None
) -> Dialect:
    places = {column: place for column, (place, _) in named.items()}
    forms = {form for _, form in named.values()}
    corners, centres = "corner" in forms or None, "centre" in forms
    usual = {column: place for place, column in enumerate(COLUMNS[:width])}
    if all(place == COLUMNS.index(column) for column, place in places.items() if column in COLUMNS):
        places = {column: place for column, place in usual.items() if place not in places.values()} | places
    if lacking := [column for column in COLUMNS[:NEEDED] if column not in (*places, "id")]:
        raise InputError(f"{where}: the columns are not in MOT's order and none is called '{lacking[0]}'")
    if centres and corners:
        raise InputError(f"{where}: a box's centre goes with its width and height, not with a corner")
    if places.items() <= {column: place for place, column in enumerate(COLUMNS)}.items() and width >= NEEDED:
        return Dialect(delimiter, width, usual, corners, centres)
    return Dialect(delimiter, max(width, cells), places, corners, centres, ragged=True)


def _has_camera_first(rows: Iterable[Sequence[str]]) -> bool:
    """As MOT rows, these would repeat an ID all through a frame, in even steps, with a score in pixels."""
    frames: dict[tuple[float, float], set[float]] = defaultdict(set)
    for row in filter(None, rows):
        try:
            camera, identity, frame, _, _, _, height = map(to_number, row[:7])
        except ValueError:
            return False
        if not frame.is_integer() or (height <= 1 and not frames):
            return False
        frames[camera, identity].add(frame)
    steps = Counter(after - before for own in frames.values() for before, after in pairwise(sorted(own)))
    regular = steps.total() >= 2 and max(steps.values()) >= REGULAR * steps.total()
    return regular and len({camera for camera, _ in frames}) <= MAX_VIEWS
