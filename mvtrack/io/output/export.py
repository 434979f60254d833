"""A finished run in the form that a labelling tool imports."""

import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from mvtrack import spool
from mvtrack.boxes import NO_ID, Boxes
from mvtrack.errors import InputError
from mvtrack.io.formatting import format_lines
from mvtrack.io.output.reading import read_views
from mvtrack.tables import Observation, Result
from mvtrack.track_index import TrackIndex

LABELS = "labels.json"
# CVAT numbers tracks afresh when it exports them, so the ID that views share is an attribute.
IDENTITY = {
    "name": "identity",
    "mutable": False,
    "input_type": "number",
    "default_value": "0",
    "values": ["0", "1000000000", "1"],
}
BOX = (
    '    <box frame="%d" xtl="%.2f" ytl="%.2f" xbr="%.2f" ybr="%.2f" outside="%d" occluded="%d" keyframe="1"'
    ' z_order="0"><attribute name="identity">%d</attribute></box>\n'
)


def export(out: Path | str, folder: Path | str, to: str = "cvat") -> list[Path]:
    """Writes CVAT's XML for each view's video, and the labels for its tasks. Replaces no file."""
    if to != "cvat":
        raise InputError(f"--to {to}: choose from cvat")
    result, folder = Result(read_views(Path(out)), {}, ()), Path(folder)
    paths = [*(folder / f"{view.name}.xml" for view in result.views), folder / LABELS]
    for path in paths:
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} is already there, and may hold corrections: choose another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{folder} cannot be the folder to export to: {error.strerror}") from None
    used = np.unique(np.concatenate([spool.distinct(view.boxes.label) for view in result.views])).tolist()
    names = {label: result.class_names[label] for label in used}
    # Staged, so that a full disk leaves no half file.
    with TemporaryDirectory(prefix=".", dir=folder) as staged, spool.spooling_near(folder):
        for view, path in zip(result.views, paths, strict=False):
            with Path(staged, path.name).open("w", encoding="utf-8", errors="replace") as file:
                file.writelines(_annotations(view, names))
        labels = [{"name": name, "type": "rectangle", "attributes": [IDENTITY]} for name in names.values()]
        Path(staged, LABELS).write_text(json.dumps(labels, indent=2) + "\n")
        for path in paths:
            shutil.move(Path(staged, path.name), path)
    return paths


def _annotations(view: Observation, names: Mapping[int, str]) -> Iterator[str]:
    length = len(view.source.times) if view.source else view.first + len(view.times) - 1
    attribute = _elements(IDENTITY | {"values": "0\n1000000000\n1"})
    attributes = f"<attributes><attribute>{attribute}</attribute></attributes>"
    labels = "".join(f"<label>{_elements({'name': name})}{attributes}</label>" for name in names.values())
    task = {"name": view.name, "size": length, "mode": "interpolation", "start_frame": 0}
    size = _elements({"width": view.size[0], "height": view.size[1]})
    yield (
        '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n  <meta><task>'
        f"{_elements(task | {'stop_frame': length - 1})}<labels>{labels}</labels>"
        f"<original_size>{size}</original_size></task></meta>\n"
    )
    by_id = spool.sort(view.boxes, lambda boxes: boxes.id)
    for boxes in spool.blocks(by_id, by_id.id):
        yield from _tracks(boxes, length, names)
    yield "</annotations>\n"


def _tracks(boxes: Boxes, length: int, names: Mapping[int, str]) -> Iterator[str]:
    """`boxes` are whole tracks, one after another, in a video of `length` frames."""
    # CVAT carries a box on through the following frames, until one is marked as outside.
    last = np.diff(boxes.id, append=NO_ID) != 0
    ends = np.where(last, boxes.frame < length, np.diff(boxes.frame, append=0) > 1)
    rows = np.repeat(np.arange(len(boxes)), 1 + ends)
    boxes, outside = boxes[rows], 1 * (np.diff(rows, prepend=-1) == 0)
    columns = boxes.frame - 1 + outside, *boxes.xyxy.T, outside, 1 * boxes.inferred, boxes.id
    lines, index = format_lines(BOX, columns).splitlines(keepends=True), TrackIndex.of(boxes)
    for identity, start, stop in zip(index.ids.tolist(), index.start, index.stop, strict=True):
        yield f'  <track id="{identity}" label={quoteattr(names[boxes.label[start]])} source="auto">\n'
        yield "".join(lines[start:stop]) + "  </track>\n"


def _elements(values: Mapping[str, object]) -> str:
    return "".join(f"<{tag}>{escape(str(value))}</{tag}>" for tag, value in values.items())
