"""Ordinary installations in which a wrong link is tempting. The seed settles cameras, paths and outfits."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from mvtrack.simulate.scene.installation import Installation, count_steps, mount
from mvtrack.simulate.scene.presets import BAY, row_of_bays
from mvtrack.simulate.scene.routes import LANE, STEP, pass_by, stand, walk

ORIGIN = (0.0, 0.0)
SOUTH, NORTH = -np.pi / 2, np.pi / 2
CHILD = 0.67  # of an adult's size


def other_day(seed: int, seconds: float = 60, people: int = 4) -> Installation:
    """One walkway from two cameras. The second records later, so nobody is in both."""
    rng = np.random.default_rng(seed)
    later = seconds + 60
    bearings = SOUTH + np.array([-1, 1]) * rng.uniform(0.7, 1.0, 2)
    a, b = (mount(rng, ORIGIN, bearing, 16, 5) for bearing in bearings)
    due = rng.uniform(0.1, 0.9, 2 * people) * seconds + np.repeat([0, later], people)
    paths = _stroll(rng, later + seconds, due, reach=15, back=0.5, width=2)
    return Installation.of(seed, seconds, [a, replace(b, delay=later)], paths)


def walkway(
    seed: int, seconds: float = 60, cameras: int = 2, overlap: float = 0.2, back: float = 0.5
) -> Installation:
    """Cameras in a row, each sharing `overlap` with the next. The share `back` walk the other way."""
    rng = np.random.default_rng(seed)
    row = [mount(rng, ORIGIN, SOUTH, 6, 3.8) for _ in range(cameras)]
    line = np.linspace([-10, 0, 0.9], [10, 0, 0.9], 400)
    start, placed = 0.0, []
    for camera in row:
        left, right = line[camera.pinhole(np.zeros(1)).shows(line)][[0, -1], 0]
        placed.append(start - left)
        start += (right - left) * (1 - overlap) + 0.3  # half a person shows beyond each edge
    shifts = np.array(placed) - np.mean(placed)
    row = [camera.shift(np.array([x, 0])) for camera, x in zip(row, shifts, strict=True)]
    reach = shifts[-1] + 9
    due = np.linspace(-reach, seconds + reach, round((seconds + 2 * reach) / 2.8))
    paths = _stroll(rng, seconds, due + rng.uniform(-4, 4, len(due)), reach, back, width=2.6)
    return Installation.of(seed, seconds, row, paths)


def queue(seed: int, seconds: float = 40) -> Installation:
    """All shuffle one place on, one after the other, between cameras on opposite sides."""
    rng = np.random.default_rng(seed)
    apart, spacing, period = rng.uniform([3.6, 0.8, 5], [5.4, 1.0, 7])
    cameras = [mount(rng, (-apart / 2, 0), SOUTH, 6, 3.5), mount(rng, (apart / 2, 0), NORTH, 6, 3.5)]
    rank = np.arange(int(18 / spacing + seconds / period))
    turns, since = np.divmod(np.arange(count_steps(seconds))[:, None] * STEP - 0.2 * rank, period)
    x = 9 + spacing * (turns + np.minimum(since, 1) - rank)
    paths = x[..., None] * [1, 0, 0] + rng.normal(0, [0.05, 0.07, 0.15], (len(rank), 3))
    return Installation.of(seed, seconds, cameras, paths)


def car_park(seed: int, seconds: float = 20) -> Installation:
    """Four rows of parked cars with gaps, and two that drive past, from above. One view is turned about."""
    rng = np.random.default_rng(seed)
    apart, steps = rng.uniform(14, 21), count_steps(seconds)
    cameras = [mount(rng, (-apart / 2, 0), SOUTH, 1, 31), mount(rng, (apart / 2, 0), NORTH, 1, 31)]
    bays = np.concatenate([row_of_bays((0, y), int(76 / BAY)) for y in (-11, -5.7, 5.7, 11)])
    taken = bays[rng.random(len(bays)) < 0.8]
    parked = stand(steps, taken + rng.normal(0, [0.12, 0.15, 0.02], taken.shape))
    speed, due = rng.uniform(3.3, 4.5, 2), rng.uniform(0.4, 0.6, 2) * seconds
    driving = pass_by(steps, np.full(2, -1.3), np.array([0, np.pi]), speed, due, reach=60)
    scene = Installation.of(seed, seconds, cameras, vehicles=np.concatenate([parked, driving], 1))
    return replace(scene, scenery=replace(scene.scenery, bays=bays))


def crossing(seed: int, seconds: float = 60) -> Installation:
    """Poles at opposite corners look along the main road, and share only the middle of the crossing."""
    rng = np.random.default_rng(seed)
    cameras = []
    for side in (1, -1):
        camera = mount(rng, ORIGIN, np.pi * (side > 0) + 0.36, 21, 6)
        nearest = camera.pinhole(np.zeros(1)).to_ground(np.multiply(camera.size, [0.5, 1]))
        cameras.append(camera.shift(side * np.array([-0.1, -5.8]) - nearest))
    # The lights give 19 of every 30 seconds to the main road's four lanes, and 7 to the side road's two.
    lanes = [(heading, lane, 0, 19, 0.55) for heading in (0, np.pi) for lane in (0.5, 1.5)]
    lanes += [(heading, 1.2, 21, 28, 0.6) for heading in (SOUTH, NORTH)]
    cycles, cars = np.arange(-30, seconds + 30, 30) + rng.uniform(0, 30), []
    for heading, lane, green, red, taken in lanes:
        slots = (cycles[:, None] - 30 + np.arange(green, red, 2.2)).ravel()
        speed = rng.uniform(10, 13)
        for due in slots[rng.random(len(slots)) < taken]:
            cars.append(np.add([-lane * LANE, heading, speed, due], rng.normal(0, [0.15, 0, 0.4, 0.35])))
    lane, heading, speed, due = np.transpose(cars)
    paths = pass_by(count_steps(seconds), lane, heading, speed, due, reach=38)
    return Installation.of(seed, seconds, cameras, vehicles=paths)


def wander(seed: int, seconds: float = 60, people: int = 8, reach: float = 7) -> Installation:
    """People wander within `reach` metres of the middle, in full view of two cameras."""
    rng = np.random.default_rng(seed)
    bearings = SOUTH + np.array([-1, 1]) * rng.uniform(0.5, 1.2, 2)
    cameras = [mount(rng, ORIGIN, bearing, 2.25 * reach, 0.72 * reach) for bearing in bearings]
    steps = count_steps(seconds)
    paths = walk(rng, steps, people, reach, np.zeros((0, 2)), np.zeros((steps, 0, 2)))
    return Installation.of(seed, seconds, cameras, paths)


def children(seed: int, seconds: float = 40) -> Installation:
    """Five children and five adults."""
    scene = wander(seed, seconds, people=10)
    build, targets = np.repeat([CHILD, 1], 5)[:, None], scene.targets
    return replace(
        scene, targets=replace(targets, size=targets.size * build, hull=targets.hull * build[..., None])
    )


def spectators(seed: int, seconds: float = 40) -> Installation:
    """Eight people wander before three rows of about 40 who never move."""
    scene, rng = wander(seed, seconds), np.random.default_rng([seed, 3])
    seats = np.mgrid[-8:8:18j, 8.5:11:3j, SOUTH:SOUTH:1j].reshape(3, -1).T
    taken = seats[rng.random(len(seats)) < 0.75]
    still = stand(len(scene.targets.path), taken + rng.normal(0, 0.08, taken.shape))
    paths = np.concatenate([scene.targets.path, still], 1)
    return Installation.of(seed, seconds, list(scene.cameras.values()), paths)


def lost_seconds(seed: int, seconds: float = 60) -> Installation:
    """Eight people wander. Near the middle, `b` loses 2 to 4 seconds and numbers its frames straight on."""
    scene, rng = wander(seed, seconds + 4), np.random.default_rng([seed, 3])
    lost = rng.uniform(0.4, 0.6) * seconds, round(rng.uniform(2, 4) * scene.fps) / scene.fps
    cameras = scene.cameras | {"b": replace(scene.cameras["b"], lost=lost)}
    return replace(scene, frames=round(seconds * scene.fps), cameras=cameras)


def _stroll(
    rng: np.random.Generator, seconds: float, due: np.ndarray, reach: float, back: float, width: float
) -> np.ndarray:
    """People who walk the length of a walkway `width` metres wide along the x axis, each at one pace."""
    count = len(due)
    heading = np.pi * (rng.random(count) < back) + rng.normal(0, 0.1 / reach, count)
    lane, speed = rng.uniform(-width / 2, width / 2, count), rng.uniform(1.0, 1.6, count)
    return pass_by(count_steps(seconds), lane, heading, speed, due, reach)


CASES: dict[str, Callable[..., Installation]] = {
    "other-day": other_day,
    "other-day-long": partial(other_day, seconds=600, people=10),
    "queue": queue,
    "car-park": car_park,
    "corridor": partial(walkway, cameras=8, overlap=0.3),
    "one-way": partial(walkway, back=0),
    "two-way": walkway,
    "children": children,
    "five-minutes": partial(wander, seconds=300),
    "crossing": crossing,
    "crowd": partial(wander, seconds=20, people=100, reach=10),
    "spectators": spectators,
    "lost-seconds": lost_seconds,
}
