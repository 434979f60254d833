"""A finished run in the form that a labelling tool imports."""

import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from mvtrack.errors import InputError
from mvtrack.io.output.reading import read_result
from mvtrack.tables import Observation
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
    result, folder = read_result(out, detections=False), Path(folder)
    paths = [*(folder / f"{view.name}.xml" for view in result.views), folder / LABELS]
    for path in paths:
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} is already there, and may hold corrections: choose another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{folder} cannot be the folder to export to: {error.strerror}") from None
    used = np.unique(np.concatenate([view.boxes.label for view in result.views])).tolist()
    names = {label: result.class_names[label] for label in used}
    with TemporaryDirectory(prefix=".", dir=folder) as staged:  # so that a full disk leaves no half file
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
    index = TrackIndex.of(view.boxes)
    for identity, start, stop in zip(index.ids.tolist(), index.start, index.stop, strict=True):
        boxes = view.boxes[index.rows[start:stop]]
        rows = np.column_stack([boxes.frame - 1, boxes.xyxy, 0 * boxes.id, boxes.inferred, boxes.id])
        # CVAT carries a box on through the following frames, until one is marked as outside.
        ends = np.flatnonzero(np.diff(boxes.frame, append=length + 1) > 1)
        rows = np.insert(rows, ends + 1, rows[ends] + [1, 0, 0, 0, 0, 1, 0, 0], axis=0)
        yield f'  <track id="{identity}" label={quoteattr(names[boxes.label[0]])} source="auto">\n'
        yield BOX * len(rows) % tuple(rows.ravel().tolist())
        yield "  </track>\n"
    yield "</annotations>\n"


def _elements(values: Mapping[str, object]) -> str:
    return "".join(f"<{tag}>{escape(str(value))}</{tag}>" for tag, value in values.items())
