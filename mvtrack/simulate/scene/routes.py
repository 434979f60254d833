"""Where targets go. A path is (S, 3): x, y and heading, every `STEP` seconds; NaN while absent."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

STEP = 0.2  # seconds
LANE = 3.2  # metres wide
VEHICLE_SPACING = 9.0  # metres between the centres of vehicles in a lane, at the least
ELBOW_ROOM = 1.3  # metres within which people step aside


@dataclass(frozen=True)
class Road:
    """A two-lane ring road, a rectangle with round corners, so that traffic never crosses or ends."""

    centre: tuple[float, float]
    half: tuple[float, float]  # metres from the centre to the middle line, along x and y
    radius: float = 8.0  # of the corners

    def line(self, outward: float = 0.0) -> np.ndarray:
        """The closed anticlockwise line (P, 2) that runs `outward` metres outside the road's middle."""
        angle = np.linspace(0, np.pi / 2, 16) + np.arange(4)[:, None] * np.pi / 2
        pivots = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) * (np.array(self.half) - self.radius)
        arcs = pivots[:, None] + (self.radius + outward) * np.stack([np.cos(angle), np.sin(angle)], -1)
        return np.concatenate([*arcs, arcs[0, :1]]) + self.centre


def along(line: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """The points (..., 2) at these distances round a closed line."""
    marks = np.r_[0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()]
    return np.stack([np.interp(distance % marks[-1], marks, axis) for axis in line.T], -1)


def perimeter(line: np.ndarray) -> float:
    return float(np.linalg.norm(np.diff(line, axis=0), axis=1).sum())


def drive(rng: np.random.Generator, steps: int, count: int, roads: list[Road], speed: float) -> np.ndarray:
    """Paths (S, count, 3) in the roads' lanes. Each vehicle gains and loses ground, but never overtakes."""
    lanes = [line for road in roads for line in (road.line(LANE / 2), road.line(-LANE / 2)[::-1])]
    times = np.arange(steps)[:, None] * STEP
    paths = np.zeros((steps, count, 3))
    for index, lane in enumerate(lanes):
        cars = len(range(index, count, len(lanes)))
        gap = perimeter(lane) / max(cars, 1)
        slack = max(gap - VEHICLE_SPACING, 0) / 2
        surge = min(slack / 2, 3) * np.sin(times * rng.uniform(0.2, 0.5, cars) + rng.uniform(0, 7, cars))
        start = (np.arange(cars) + rng.random()) * gap + rng.uniform(-slack, slack, cars) / 2
        distance = start + speed * rng.uniform(0.75, 1.25) * times + surge
        front, back = along(lane, distance + 1.3), along(lane, distance - 1.3)
        paths[:, index :: len(lanes)] = np.dstack([(front + back) / 2, headings(front - back)])
    return paths


def walk(
    rng: np.random.Generator, steps: int, count: int, reach: float, exits: np.ndarray, obstacles: np.ndarray
) -> np.ndarray:
    """Paths (S, count, 3) between random goals within `reach` metres of the origin, with pauses.

    The first people go to one of the `exits` (E, 2) each, wait, and come back, again and again.
    All keep clear of each other and of the `obstacles` (S, O, 2).
    """

    def spots() -> np.ndarray:
        return reach * rng.random(count) ** 0.3 * np.exp(2j * np.pi * rng.random(count))

    leaves = np.arange(count) < len(exits)
    door = np.pad(exits @ [1, 1j], (0, count - len(exits)))
    things = obstacles @ [1, 1j]
    room = np.r_[np.full(count, ELBOW_ROOM), np.full(things.shape[1], 2 * ELBOW_ROOM)]
    place, goal = spots(), np.where(leaves, door, spots())
    place = np.where(leaves, door / np.maximum(abs(door), 1e-9) * reach * 0.8 + place / 5, place)
    speed = rng.uniform(1.0, 1.6, count)
    rest = np.where(~leaves & (rng.random(count) < 0.2), rng.uniform(3, 15, count), 0)  # until this second
    velocity = (goal - place) / abs(goal - place) * speed * (rest == 0)
    facing = goal - place
    places, facings = np.zeros((2, steps, count), complex)
    for step in range(steps):
        arrived = abs(goal - place) < 1
        if arrived.any():
            outside = leaves & (goal == door)
            pause = np.where(outside, 1.0, rng.uniform(2, 8, count) * (rng.random(count) < 0.25))
            rest = np.where(arrived, step * STEP + pause, rest)
            goal = np.where(arrived, np.where(leaves & ~outside, door, spots()), goal)
        apart = place[:, None] - np.concatenate([place, things[step]])
        gap = abs(apart) + 1e-9
        # The push is turned a little, so that two people who meet head on pass each other.
        push = (apart / gap * np.maximum(1 - gap / room, 0)).sum(1) * (3 + 1j)
        wish = (goal - place) / abs(goal - place) * (rest <= step * STEP) + push
        velocity += (wish / np.maximum(abs(wish), 1) * speed - velocity) * 0.3
        facing = np.where(abs(velocity) > 0.3, velocity, facing)
        places[step], facings[step] = place, facing
        place = place + velocity * STEP
    turn = np.unwrap(np.angle(facings), axis=0)
    return gaussian_filter1d(np.dstack([places.real, places.imag, turn]), 1.0, axis=0, mode="nearest")


def pass_by(
    steps: int, lane: np.ndarray, heading: np.ndarray, speed: np.ndarray, due: np.ndarray, reach: float
) -> np.ndarray:
    """Straight paths (S, N, 3) that pass `lane` metres to the left of the origin at the second `due`.

    Each starts `reach` metres before that place, and ends as far beyond it.
    """
    gone = (np.arange(steps)[:, None] * STEP - due) * speed
    spot = np.where(abs(gone) <= reach, gone + 1j * lane, np.nan) * np.exp(1j * heading)
    return np.dstack([spot.real, spot.imag, np.broadcast_to(heading, spot.shape)])


def stand(steps: int, poses: np.ndarray) -> np.ndarray:
    return np.broadcast_to(poses, (steps, *poses.shape))


def headings(direction: np.ndarray) -> np.ndarray:
    """Angles (S, N) of directions (S, N, 2), without jumps, so that they can be interpolated."""
    return np.unwrap(np.arctan2(direction[..., 1], direction[..., 0]), axis=0)
