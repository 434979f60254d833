"""What a camera sees of the targets, worked out from the geometry without drawing a pixel."""

import numpy as np

from mvtrack.boxes import Boxes, areas, sizes
from mvtrack.simulate.scene.recorders import MIN_DEPTH, VirtualRecorder
from mvtrack.simulate.scene.targets import Targets, place

MIN_INSIDE = 0.3  # the share of a box that must lie in the frame
MIN_SIDE = 2.0  # pixels
CHUNK = 20_000  # frames times targets worked on at once
SOLID = np.array([0.8, 0.85, 0.92])  # the part of a target's length, width and height that blocks the view
# Points spread evenly through a target, in its own size: a low-discrepancy sequence.
PROBES = ((np.arange(12)[:, None] + 0.5) * [0.755, 0.570, 1 / 12] % 1 - [0.5, 0.5, 0]) * SOLID


def sightings(camera: VirtualRecorder, targets: Targets, times: np.ndarray) -> Boxes:
    """Each target's box at each time. Its score is the share of it that is in the frame and not hidden."""
    parts, stride = [], max(CHUNK // max(len(targets), 1), 1)
    for start in range(0, len(times), stride):
        chunk = times[start : start + stride]
        pose = targets.at(chunk)
        rows = np.flatnonzero(may_show(camera, chunk, pose, targets.size).any(0))
        pose = pose[:, rows]
        pixels, depth = camera.project(chunk, place(pose, targets.hull[rows]))
        whole = np.concatenate([pixels.min(2), pixels.max(2)], -1)
        box = np.clip(whole, 0, camera.size * 2)
        inside = areas(box) / np.maximum(areas(whole), 1e-9) * (depth.min(2) > MIN_DEPTH)
        eye = np.broadcast_to(camera.pinhole(chunk).centre, (len(chunk), 3))
        clear = unhidden(eye, pose, targets.size[rows], box * (inside > 0)[..., None])
        frame, row = np.nonzero((inside >= MIN_INSIDE) & (sizes(box).min(2) >= MIN_SIDE))
        visible = (inside * clear)[frame, row]
        identity, label = rows[row] + 1, targets.label[rows[row]]
        parts.append(Boxes.of(start + frame + 1, box[frame, row], identity, visible, label))
    return Boxes.concatenate(parts)


def may_show(camera: VirtualRecorder, times: np.ndarray, pose: np.ndarray, size: np.ndarray) -> np.ndarray:
    """(T, N) false for targets that are far outside the frame, as most are in a long row of cameras."""
    pixels, depth = camera.project(times, pose * [1, 1, 0])
    radius = np.linalg.norm(size, axis=1)
    margin = camera.focal * radius / np.maximum(depth - radius, 1e-6)
    return np.abs(pixels - np.array(camera.size) / 2).max(-1) < max(camera.size) + margin


def unhidden(eye: np.ndarray, pose: np.ndarray, size: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The share (T, N) of each target's probes whose line to the eye (T, 3) meets no other target."""
    left, top, right, bottom = np.moveaxis(box, -1, 0)
    before = (left[:, :, None] < right[:, None]) & (top[:, :, None] < bottom[:, None])
    time, seen, other = np.nonzero(before & before.mT & ~np.eye(len(size), dtype=bool))
    probes = place(pose[time, seen], PROBES * size[seen, None])
    # In the other target's own axes it is an upright box, which a line meets within all three slabs.
    ends = np.concatenate([eye[time, None], probes], 1) - (pose[time, other] * [1, 1, 0])[:, None]
    ends = place(pose[time, other] * [0, 0, -1], ends) / (size[other, None] * SOLID) + [0.5, 0.5, 0]
    start, run = ends[:, :1], ends[:, 1:] - ends[:, :1] + 1e-12
    low, high = -start / run, (1 - start) / run
    enters, leaves = np.minimum(low, high).max(2), np.maximum(low, high).min(2)
    pair, probe = np.nonzero((enters < np.minimum(leaves, 1)) & (leaves > 0))
    clear = np.ones((*box.shape[:2], len(PROBES)), bool)
    clear[time[pair], seen[pair], probe] = False
    return clear.mean(2)


def hiding_places(cameras: list[VirtualRecorder], seconds: float, reach: float, count: int) -> np.ndarray:
    """The nearest ground points (count, 2) beyond `reach` around which no camera sees a person.

    Where the cameras see all round, they are the least seen.
    """
    times = np.linspace(0, seconds, 24)
    radius, bearing = np.mgrid[reach : 4 * reach + 10 : 30j, 0 : 2 * np.pi : 48j].reshape(2, -1)
    spots = np.stack([radius * np.cos(bearing), radius * np.sin(bearing), bearing], -1)
    around = place(spots, np.array([[-1.2, 0, 0], [-1.2, 0, 1.8], [0, -0.8, 1], [0, 0.8, 1]]))
    seen = np.zeros(len(spots))
    for camera in cameras:
        pixels, depth = camera.project(times, np.broadcast_to(around, (len(times), *around.shape)))
        seen += (((pixels > 0) & (pixels < camera.size)).all(-1) & (depth > MIN_DEPTH)).mean((0, 2))
    return spots[np.resize(np.lexsort([radius, seen])[: 3 * count : 3], count), :2]
