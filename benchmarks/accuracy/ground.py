"""Positions and cameras, against surveys and against the renderer."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.accuracy.measures import scores
from benchmarks.accuracy.scenes import BASKETBALL, CMC1, CMC3, read, run
from benchmarks.accuracy.table import Row
from mvtrack import api
from mvtrack.evaluation.on_ground import evaluate_ground
from mvtrack.geometry.planar import as_complex, fit_turn
from mvtrack.simulate.scene import drones

ROOM = np.array([[2.03, 0], [6.3, 3.41]])  # the corners of the area that CMC's authors score


def positions(scene: Path, **settings: object) -> Row:
    result, inside = run(scene, **settings), _in_room if scene in (CMC1, CMC3) else None
    found = evaluate_ground(scene / "ground.csv", result, inside=inside)
    row = {name: found[name] for name in ("mota", "idf1", "error")} | {"scale error": abs(found["scale"] - 1)}
    return row | scores(read(scene / "gt"), result.tracks, "cvidf1")


def with_learnt_rig() -> Row:
    with TemporaryDirectory() as folder:
        api.write_rig(Path(folder, "rig.json"), run(CMC1).rig)
        return positions(CMC3, rig=Path(folder, "rig.json"))


def beside_survey(scene: Path) -> Row:
    """The median distance between where the two rigs put a foot's pixel, after a similarity."""
    ours, theirs = _feet(scene, run(scene).rig, list(read(scene / "gt")))
    turn, shift = fit_turn(*(feet[np.isfinite(ours + theirs)] for feet in (ours, theirs)))
    return {"error": _median(turn * ours + shift - theirs), "scale error": abs(1 / abs(turn) - 1)}


def from_points() -> Row:
    """The same for the two cameras that have no points, with no alignment."""
    rig = run(BASKETBALL, points=BASKETBALL / "points/wide.csv").rig
    return {
        f"error, {view}": _median(np.subtract(*_feet(BASKETBALL, rig, [view]))) for view in ("left", "right")
    }


def moving_drones(seeds: range, filmed: bool) -> Row:
    found = []
    for seed in seeds:
        scene = drones(seed)
        videos = {view: np.stack([*scene.images(view)]) for view in scene.cameras} if filmed else ()
        linking = api.Linking(fps=scene.fps, size=scene.cameras["view1"].size)
        result = api.associate(scene.detections(), videos=videos, linking=linking)
        # Within a car's length, so that a bad position counts in the error and does not drop out of it.
        found.append(evaluate_ground(scene.ground_paths(), result, within=4.3))
    error, idf1, scale = ([each[name] for each in found] for name in ("error", "idf1", "scale"))
    return {
        "error": np.mean(error),
        "worst error": np.max(error),
        "idf1": np.mean(idf1),
        "scale error": np.mean(np.abs(np.subtract(scale, 1))),
    }


def _in_room(xy: np.ndarray) -> np.ndarray:
    return ((xy > ROOM[0]) & (xy < ROOM[1])).all(axis=1)


def _feet(scene: Path, rig: api.Rig, views: Sequence[str]) -> list[np.ndarray]:
    """Where a rig, and the scene's survey, put the feet of the true boxes."""
    boxes = {view: read(scene / "gt")[view].xyxy for view in views}
    feet = {view: np.column_stack([xyxy[:, ::2].mean(axis=1), xyxy[:, 3]]) for view, xyxy in boxes.items()}
    return [
        np.concatenate([as_complex(each.cameras[view].to_ground(feet[view])) for view in views])
        for each in (rig, api.read_rig(scene / "rig.json"))
    ]


def _median(errors: np.ndarray) -> float:
    """A foot above a horizon is as wrong as can be."""
    return float(np.median(np.nan_to_num(np.abs(errors), nan=np.inf)))
