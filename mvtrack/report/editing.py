"""A folder's edits: recorded in run.json, and always applied to the tracks that the run itself gave."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from mvtrack import spool
from mvtrack.edits import Edit, apply_edits
from mvtrack.errors import InputError
from mvtrack.io.file_names import MOSAIC
from mvtrack.io.output.folder import check_writable, publish
from mvtrack.io.output.reading import catch_damage, hold_run, read_result, run_record
from mvtrack.io.output.table_files import UNEDITED, count_files, track_files
from mvtrack.progress import Progress, silent
from mvtrack.report.outputs import report_files
from mvtrack.tables import Result


def edit_output(
    out: Path,
    merge: Sequence[Sequence[int]] = (),
    split: Sequence[Sequence[int]] = (),
    drop: Sequence[int] = (),
    undo: bool = False,
    reset: bool = False,
    render: bool | None = None,
    progress: Progress = silent,
) -> tuple[Result, list[Edit]]:
    """The corrected run, without its detections, and the edits now in force."""
    if any(len(ids) < 2 for ids in merge):
        raise InputError("--merge needs two IDs or more, such as 5,15")
    with hold_run(out) as record:
        with catch_damage(out):
            earlier, blur = Edit.recorded(record), record.get("blur", False)
        if undo and not earlier:
            raise InputError(f"{out} has no edit to undo")
        unedited = read_result(out, blur, UNEDITED if earlier else "")
        edits = [] if reset else earlier[: len(earlier) - undo]
        if merge or split or drop:
            used = [int(spool.distinct(view.boxes.id).max(initial=0)) for view in unedited.views]
            last = max([*used, *(new for edit in edits for _, _, new in edit.split)])
            cuts = [(int(old), int(frame), last + k) for k, (old, frame) in enumerate(split, 1)]
            edits.append(
                Edit(cuts, [list(map(int, ids)) for ids in merge], list(dict.fromkeys(map(int, drop))))
            )
        result = apply_edits(unedited, edits)

        tracks = track_files(result)
        # A folder of a release that knew no ground has no ground.csv, and gets none.
        writers = {name: write for name, write in tracks.items() if name in record["files"]}
        copies = {f"{UNEDITED}/{name}": partial(shutil.copyfile, out / name) for name in writers}
        if not edits:
            writers = {n: partial(shutil.copyfile, out / UNEDITED / n) for n in writers} if earlier else {}
        elif not earlier:
            writers |= copies
        render = MOSAIC in record["files"] if render is None else render
        writers |= {**count_files(result), **report_files(result, out, edits, render, blur, progress)}
        check_writable(out, writers)
        stale = {MOSAIC, *([] if edits else copies)}
        publish(out, writers, record | {"edits": list(map(asdict, edits))}, record["files"].keys() - stale)
    return result, edits


def read_edits(out: Path | str) -> list[Edit]:
    """The edits in force, from the first."""
    with catch_damage(Path(out)):
        return Edit.recorded(run_record(Path(out)))
