"""Ready-made scenes. The seed settles everything: paths, outfits, the ground and the cameras' places."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from mvtrack.simulate.scene.recorders import VirtualRecorder, aimed
from mvtrack.simulate.scene.routes import STEP, Road, drive, stand, walk
from mvtrack.simulate.scene.scenery import Scenery
from mvtrack.simulate.scene.sight import hiding_places
from mvtrack.simulate.scene.targets import Targets
from mvtrack.simulate.scene.world import RenderedScene

BAY = 2.8  # metres wide


@dataclass(frozen=True)
class Recording:
    """How a scene is filmed."""

    seconds: float = 10.0
    fps: float = 15.0
    scale: float = 1.0  # of every view's size in pixels
    distortion: float = 0.0  # see `VirtualRecorder`
    delays: Mapping[str, float] = field(default_factory=dict)  # seconds by which these views start late


@dataclass(frozen=True)
class Cast:
    """Who is in a scene."""

    people: int = 0
    returning: int = 0  # of the people: those who walk out of every view and come back
    driving: int = 0
    parked: int = 0
    looks: float = 1.0  # distinct outfits as a share of the targets: at 0.5 each has a double


PLAZA = Cast(people=8, returning=1, driving=4, parked=2, looks=0.9)
WALKERS = Cast(people=8, returning=1)
TRAFFIC = Cast(driving=24, parked=24, looks=0.1)
TEN_SECONDS = Recording()


def plaza(seed: int, cast: Cast = PLAZA, recording: Recording = TEN_SECONDS) -> RenderedScene:
    """People on a square beside a road, seen by views named `drone`, `pole` and `phone`."""
    rng = np.random.default_rng(seed)
    zoom = max(cast.people / PLAZA.people, 1) ** 0.5
    side = rng.choice([-1, 1])
    drone, pole, phone = -np.pi / 2 + side * (np.array([0.1, 1.0, -0.8]) + rng.uniform(-0.25, 0.25, 3))
    cameras = {
        "drone": aimed(rng, "drone", (640, 360), drone, 17 * zoom, rng.uniform(11, 14) * zoom, 21 * zoom),
        "phone": aimed(rng, "handheld", (480, 360), phone, 12 * zoom, 1.65, 12 * zoom),
        "pole": aimed(rng, "fixed", (512, 384), pole, 13 * zoom, rng.uniform(4.5, 6.5), 14 * zoom),
    }
    kerb = 6 * zoom + 0.5
    roads = [Road((0, kerb + 12), (16, 8.5))]
    bays = row_of_bays((0, kerb + 12), max(cast.parked, 6))
    return staged(rng, cameras, Scenery(seed, 45 * zoom, roads, bays), cast, recording, 6 * zoom, speed=4)


def walkers(
    seed: int,
    cast: Cast = WALKERS,
    recording: Recording = TEN_SECONDS,
    kinds: tuple[str, ...] = ("fixed", "handheld", "fixed"),
) -> RenderedScene:
    """People ringed by one camera of each of the `kinds` (fixed, handheld or drone): `view1`, `view2`..."""
    rng = np.random.default_rng(seed)
    reach = 5 * max(cast.people / WALKERS.people, 1) ** 0.5
    heights = {"fixed": rng.uniform(3, 6), "handheld": 1.65, "drone": 2.5 * reach}
    cameras = {}
    for index, kind in enumerate(kinds):
        size = [(640, 360), (480, 360), (512, 384)][index % 3]
        bearing = 2 * np.pi * (index + rng.uniform(-0.2, 0.2)) / max(len(kinds), 3)
        distance, height = reach * rng.uniform(2.1, 2.7), heights[kind] * rng.uniform(0.92, 1.08)
        width = 0.95 * np.hypot(distance, height)
        cameras[f"view{index + 1}"] = aimed(rng, kind, size, bearing, distance, height, width)
    return staged(
        rng, cameras, Scenery(seed, 8 * reach, [], np.zeros((0, 3))), cast, recording, reach, speed=0
    )


def drones(seed: int, cast: Cast = TRAFFIC, recording: Recording = TEN_SECONDS) -> RenderedScene:
    """Look-alike vehicles on roads and in car parks. `view1` looks straight down, and `view2` obliquely."""
    rng = np.random.default_rng(seed)
    zoom = max((cast.driving + cast.parked) / (TRAFFIC.driving + TRAFFIC.parked), 1) ** 0.5
    bearing = rng.uniform(0, 2 * np.pi)
    other = bearing + rng.uniform(0.5, 2 * np.pi - 0.5)
    high, low, away = rng.uniform([60, 40, 18], [75, 52, 32]) * zoom
    cameras = {
        "view1": aimed(rng, "drone", (640, 360), bearing, 0, high, 1.2 * high),
        "view2": aimed(rng, "drone", (640, 360), other, away, low, 1.25 * np.hypot(away, low)),
    }
    roads, bays = [], []
    for side in (-1, 1):
        width, depth = rng.uniform([22, 13], [36, 17]) * zoom
        x, y = rng.uniform(-10, 10), side * (depth + rng.uniform(3.8, 6))
        roads.append(Road((x, y), (width, depth)))
        for row in np.arange(7.5 - depth, depth - 7, 9):
            bays.append(row_of_bays((x + rng.uniform(-2, 2), y + row), int((2 * width - 16) / BAY)))
    scenery = Scenery(seed, 90 * zoom, roads, np.concatenate(bays))
    return staged(rng, cameras, scenery, cast, recording, 20 * zoom, speed=7)


def row_of_bays(middle: tuple[float, float], count: int) -> np.ndarray:
    return np.array([*middle, np.pi / 2]) + (np.arange(count)[:, None] - (count - 1) / 2) * [BAY, 0, 0]


def staged(
    rng: np.random.Generator,
    cameras: dict[str, VirtualRecorder],
    scenery: Scenery,
    cast: Cast,
    recording: Recording,
    reach: float,
    speed: float,
) -> RenderedScene:
    """People keep within `reach` metres of the origin, and vehicles drive at `speed` metres a second."""
    if cast.parked > len(scenery.bays) or (cast.driving and not scenery.roads):
        raise ValueError("the scene has no room for these vehicles")
    steps = int((recording.seconds + max(recording.delays.values(), default=0) + 2) / STEP)
    parked = rng.permutation(scenery.bays)[: cast.parked] + rng.normal(0, [0.12, 0.2, 0.03], (cast.parked, 3))
    parked[:, 2] += np.pi * rng.integers(2, size=cast.parked)
    driving = drive(rng, steps, cast.driving, scenery.roads, speed)
    vehicles = np.concatenate([driving, stand(steps, parked)], 1)
    exits = hiding_places(list(cameras.values()), recording.seconds, reach, min(cast.returning, cast.people))
    people = walk(rng, steps, cast.people, reach, exits, vehicles[..., :2])
    filming = {
        view: replace(
            camera.resize(recording.scale),
            distortion=recording.distortion,
            delay=recording.delays.get(view, 0.0),
        )
        for view, camera in cameras.items()
    }
    # Looks get a generator of their own, so that a late start changes nothing else.
    targets = Targets.dressed(rng.spawn(1)[0], people, vehicles, cast.looks)
    return RenderedScene(
        scenery.seed, round(recording.seconds * recording.fps), recording.fps, filming, targets, scenery
    )
