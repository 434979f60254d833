"""Every row of the benchmark, by group. A row is measured when it is called."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from benchmarks.accuracy import cases, ground, identities
from benchmarks.accuracy.scenes import BASKETBALL, CMC1, CMC3, DRONES, PEOPLE, PETS, VIDEOS, WILDTRACK
from benchmarks.accuracy.table import Row
from mvtrack.simulate.scene import CASES

Group = dict[str, Callable[[], Row]]

AVERAGED = ("people", "drones", "dropout", "labels", "two", "late")
RENDERED = ("cases", "helped", "flying")  # these need no data


def make_groups(seeds: range) -> dict[str, Group]:
    return {
        "people": _each(identities.beside_peer, PEOPLE),
        "drones": _each(identities.beside_peer, DRONES),
        "dropout": _each(identities.dropout, DRONES),
        "labels": _each(identities.labels, DRONES),
        "video": _each(identities.video, [*VIDEOS, BASKETBALL]),
        "scores": _each(identities.lower_scores, VIDEOS),
        "two": _each(identities.two_identities, PEOPLE),
        "unrelated": {
            "people": partial(identities.unrelated, [*PEOPLE, PETS]),
            "drones": partial(identities.unrelated, DRONES),
        },
        "late": _each(identities.late, [*PEOPLE, *DRONES, *VIDEOS]),
        "time": {
            "2-s-lost": partial(identities.lost_seconds, 2),
            "4-s-lost": partial(identities.lost_seconds, 4),
            "unstated-rate": identities.unstated_rate,
            "opposite-lane": identities.opposite_lane,
        },
        "ground": _each(ground.positions, [CMC1, CMC3, WILDTRACK])
        | {
            "cmc3-surveyed": partial(ground.positions, CMC3, rig=CMC3 / "rig.json"),
            "cmc3-learnt": ground.with_learnt_rig,
        },
        "survey": _each(ground.beside_survey, VIDEOS) | {"basketball-points": ground.from_points},
        "flying": {
            "boxes": partial(ground.moving_drones, seeds, filmed=False),
            "video": partial(ground.moving_drones, seeds, filmed=True),
        },
        "stored": {kind: partial(cases.stored, kind) for kind in cases.STORED},
        "cases": {kind: partial(cases.fresh, kind, seeds) for kind in CASES},
        "helped": {
            f"{kind}-{given}": partial(cases.fresh, kind, seeds, given)
            for given in ("points", "video")
            for kind in ("queue", "car-park")
        },
        "pixels": {"basketball": identities.basketball_from_pixels},
    }


def _each(measure: Callable[[Path], Row], scenes: Iterable[Path]) -> Group:
    return {scene.name: partial(measure, scene) for scene in scenes}
