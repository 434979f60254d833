"""Scoring paths on the ground against true positions."""

import logging
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from mvtrack.errors import InputError
from mvtrack.evaluation.scope import is_labelled
from mvtrack.geometry.paths import GroundPaths
from mvtrack.geometry.rig import Rig
from mvtrack.io.file_names import GROUND, RIG, is_output
from mvtrack.io.ground import read_ground
from mvtrack.limits import MAX_BOXES_PER_FRAME
from mvtrack.metrics.positions import score_ground
from mvtrack.tables import Result

logger = logging.getLogger(__name__)

WITHIN = 1.0  # metres
UNRELATED = 0.25  # the share of the smaller side that matches, under which a mistake is looked for
UNCOVERED = 0.05  # the share of one side's positions, before or after all of the other's, worth a warning

Area = Callable[[np.ndarray], np.ndarray]
"""Whether each of some positions (N, 2) is scored."""


def evaluate_ground(
    truth: object,
    result: object,
    frames: tuple[int, int] | None = None,
    within: float = WITHIN,
    inside: Area | None = None,
) -> dict[str, float]:
    """The scores of `score_ground`, and for a run that is aligned `scale`: its lengths over the true ones."""
    true, _ = _load(truth, frames)
    reported, rig = _load(result, frames)
    reported = reported[is_labelled(reported.frame, true.frame)]
    true = true[inside(true.xy)] if inside else true
    if not len(true):
        where = " in frames {}:{}".format(*frames) if frames else ""
        raise InputError(
            f"there is nothing to score: no true position{where}{' in the zones' * bool(inside)}"
        )
    _check_cover(true, reported, "truth", "result")
    _check_cover(reported, true, "result", "truth")
    reported, scale = _lay_on(true, reported, rig, max(within, WITHIN))
    scores = score_ground(true, reported[inside(reported.xy)] if inside else reported, within)
    if len(reported) and not max(scores["recall"], scores["precision"]) >= UNRELATED:
        logger.warning(
            f"few positions lie within {within:g} m of a true one: "
            "are both of one clip, in metres, and on one plan?"
        )
    return scores | {"scale": scale}


def area_of(path: Path | str) -> Area:
    """What the `keep` and `ignore` areas of a zones file let through."""
    from mvtrack.io.zones import read_zones  # loads shapely
    from mvtrack.zones.shapes import lets_through

    if not (areas := [zone for zone in read_zones(path) if zone.role and zone.view is None]):
        raise InputError(f'--zones {path} has no area on the ground with the "role" keep or ignore')
    return lambda xy: lets_through(areas, xy)


def _load(source: object, frames: tuple[int, int] | None) -> tuple[GroundPaths, Rig]:
    """Paths, and the rig that tells whose frame they are in. Without one they are on the user's plan."""
    if isinstance(source, Result):
        paths, rig = source.ground, source.rig
    elif isinstance(source, GroundPaths):
        paths, rig = GroundPaths.concatenate([source]), Rig()
    elif isinstance(source, str | PathLike):
        paths, rig = _read(Path(source))
    else:
        raise InputError(f"positions are scored against an output folder, a {GROUND}, or a Result")
    if np.unique(paths.frame, return_counts=True)[1].max(initial=0) > MAX_BOXES_PER_FRAME:
        raise InputError(f"a frame has more positions than the limit of {MAX_BOXES_PER_FRAME:,}")
    return paths[(paths.frame >= frames[0]) & (paths.frame <= frames[1])] if frames else paths, rig


def _read(path: Path) -> tuple[GroundPaths, Rig]:
    from mvtrack.io.rig import read_rig  # loads scipy

    file = path / GROUND if path.is_dir() else path
    if is_output(path) and not file.exists():
        raise InputError(f"{path} has no {GROUND}: run mvtrack again to get positions")
    paths = read_ground(file)
    # A scene's rig.json is a survey, so it says the same as none.
    return paths, read_rig(file.parent) if len(paths) and (file.parent / RIG).is_file() else Rig()


def _lay_on(truth: GroundPaths, result: GroundPaths, rig: Rig, reach: float) -> tuple[GroundPaths, float]:
    """Aligns each group whose frame the run chose. The scale is that of the largest."""
    parts, scale = [], float("nan")
    groups, counts = np.unique(result.group, return_counts=True)
    for group in groups[np.argsort(counts)].tolist():
        part = result[result.group == group]
        if group in rig.scales and not rig.is_surveyed(group):
            from mvtrack.evaluation.alignment import align  # loads scipy

            found = align(truth, part, reach)
            if found.support < UNRELATED:
                mirrored = align(replace(truth, xy=truth.xy[:, ::-1]), part, reach)
                if mirrored.support > max(2 * found.support, UNRELATED):
                    raise InputError("the truth is a mirror image of the ground: swap its x and y")
            part, scale = found.apply(part), 1 / abs(found.turn)
        parts.append(part)
    return GroundPaths.concatenate(parts), scale


def _check_cover(side: GroundPaths, other: GroundPaths, name: str, other_name: str) -> None:
    if not len(side):
        logger.warning(f"the {name} has no positions")
    elif len(other):
        first, last = other.frame[[0, -1]]
        if (outside := np.mean((side.frame < first) | (side.frame > last))) > UNCOVERED:
            logger.warning(
                f"the {other_name} covers only frames {first} to {last}, so {outside:.0%} of the {name}'s "
                "positions count as errors; --frames scores a part alone"
            )
