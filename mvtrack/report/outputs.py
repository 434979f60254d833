"""Writes a result to its output folder: the tables, the page and the video."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from mvtrack import spool
from mvtrack.boxes import Boxes
from mvtrack.classes import PERSON, label_of
from mvtrack.edits import Edit, apply_edits
from mvtrack.errors import InputError, hide_passwords
from mvtrack.inputs import Inputs
from mvtrack.io.file_names import MOSAIC, PAGE
from mvtrack.io.output.folder import Writers, check_writable, publish, read_record
from mvtrack.io.output.reading import catch_damage, hold_run, read_boxes, read_result
from mvtrack.io.output.table_files import UNEDITED, count_names, track_files
from mvtrack.io.output.writing import Output, claim
from mvtrack.io.zones import read_zones
from mvtrack.progress import Progress, silent
from mvtrack.report.page import write_page
from mvtrack.tables import Result

logger = logging.getLogger(__name__)

ROUNDING = 0.02  # pixels by which a box may differ from its row in a MOT file


@dataclass(frozen=True)
class Report:
    """Where a run's result goes, and how it is shown."""

    output: Output | None  # None if nothing is to be written
    settings: Mapping[str, object]
    render: bool
    blur: bool
    progress: Progress

    @property
    def work(self) -> Path | None:
        """Where costly work is kept, to resume from."""
        return self.output.work if self.output else None

    def write(self, unedited: Result) -> Result:
        """Returns the result as it was written, which is with the edits that the folder records."""
        if self.output is None:
            return unedited
        out = self.output.folder
        result, originals = unedited, {}
        if edits := _edits_to_repeat(out, unedited):
            result = apply_edits(unedited, edits)
            originals = {f"{UNEDITED}/{name}": write for name, write in track_files(unedited).items()}
        record = {"settings": self.settings, "blur": self.blur, "edits": list(map(asdict, edits))}
        shown = report_files(result, out, edits, self.render, self.blur, self.progress)
        self.output.write(result, record, {**originals, **shown})
        return result


@contextmanager
def open_report(
    inputs: Inputs, out: Path | str | None, render: bool, blur: bool, progress: Progress
) -> Iterator[Report]:
    """Holds `out` for a run, and refuses before the work what could not be written after it."""
    settings = asdict(inputs.detecting) | asdict(inputs.linking)
    settings = {k: hide_passwords(str(v)) if isinstance(v, str | Path) else v for k, v in settings.items()}
    zones = read_zones(inputs.linking.zones, inputs.names)
    if blur:
        check_blur(inputs.detecting.classes)
    if out is None:
        if render:
            raise InputError("rendering needs an output folder")
        yield Report(None, settings, render, blur, progress)
        return
    extra = [*count_names(zones), *(PAGE, MOSAIC)[: 1 + render]]
    with claim(Path(out), inputs.names, inputs.paths, extra) as output:
        yield Report(output, settings, render, blur, progress)


def render_output(out: Path | str, progress: Progress = silent, blur: bool | None = None) -> Path:
    """Adds the video to the output folder of a finished run, and returns its path.

    `blur` is by default as in the run. If it differs, the page is written again too.
    """
    out = Path(out)
    with hold_run(out) as record:
        with catch_damage(out):
            edits, before = Edit.recorded(record), record.get("blur", False)
        blur = bool(before if blur is None else blur)
        if blur:
            check_blur(record.get("settings", {}).get("classes", ()))
        names = [MOSAIC] if blur == before else [MOSAIC, PAGE]
        check_writable(out, names)
        result = read_result(out, blur)
        if blur and edits:
            result = replace(result, unedited=read_boxes(out / UNEDITED, list(result.tracks)))
        for view, described in zip(result.views, record["views"], strict=True):
            if not view.source and described["source"] and Path(described["source"]).exists():
                raise InputError(f"{described['source']} has changed since the run: track it again")
        if not any(view["source"] for view in record["views"]):
            logger.warning("the run had no videos, so its boxes are drawn on grey: give it --video")
        files = report_files(result, out, edits, True, blur, progress)
        publish(out, {name: files[name] for name in names}, record | {"blur": blur}, record["files"])
    return out / MOSAIC


def report_files(
    result: Result, out: Path, edits: Sequence[Edit], render: bool, blur: bool, progress: Progress
) -> Writers:
    files = {PAGE: partial(write_page, result, out=out, edits=edits, blur=blur)}
    if not render:
        return files
    from mvtrack.report.mosaic import write_mosaic  # loads PyAV and OpenCV

    return files | {MOSAIC: partial(write_mosaic, result, progress=progress, blur=blur)}


def check_blur(classes: Sequence[str]) -> None:
    if classes and PERSON not in map(label_of, classes):
        raise InputError(
            f"--blur hides the people that a run detects: add person to --classes {','.join(classes)}"
        )


def _edits_to_repeat(out: Path, result: Result) -> list[Edit]:
    """The folder's edits. They name IDs, so they hold only for the tracks that they were made to."""
    record = read_record(out) or {}
    with catch_damage(out):
        if not (edits := Edit.recorded(record)):
            return []
        names = [view["name"] for view in record["views"]]
    made = "; ".join(map(str, edits))
    if names != list(result.tracks) or not all(
        map(_same_tracks, read_boxes(out / UNEDITED, names).values(), result.tracks.values())
    ):
        raise InputError(
            f"this run gives other tracks than those that were edited in {out} ({made}), so nothing was "
            f"written. Choose another folder, or give up the edits with: mvtrack edit {out} --reset"
        )
    logger.warning(f"the edits that {out} records were made again: {made}")
    return edits


def _same_tracks(a: Boxes, b: Boxes) -> bool:
    return len(a) == len(b) and all(
        np.array_equal(ours.frame, theirs.frame)
        and np.array_equal(ours.id, theirs.id)
        and np.allclose(ours.xyxy, theirs.xyxy, rtol=0, atol=ROUNDING)
        for ours, theirs in zip(spool.blocks(a), spool.blocks(b), strict=True)
    )
