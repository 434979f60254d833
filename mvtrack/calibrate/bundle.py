"""Bundle adjustment: the cameras, and the targets' places and statures, that explain the boxes best."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from mvtrack.calibrate.least_squares import Term, Unknowns, minimise, prior
from mvtrack.calibrate.outlines import Outlines
from mvtrack.geometry import lens
from mvtrack.geometry.camera import NEAR, Camera
from mvtrack.geometry.places import SPREAD, locate
from mvtrack.geometry.sightings import Sightings
from mvtrack.geometry.solids import Solids
from mvtrack.joins import nearest, paired

POSE_SPREAD = np.array([1, 1, 1, 100, 100, 100])  # radians and metres: holds what nothing else does
LEVEL = 0.06  # how far a camera's horizontal axis is from level
CLICK = 0.002  # the error of a clicked pixel, in half diagonals of the frame


class Bundle:
    """The unknowns and the terms of the problem. A caller may add to `tables` and `terms` before `solve`.

    Sightings with the same id are one target, and at the same step, or at any if it is `still`, one place.
    """

    def __init__(
        self,
        cameras: Mapping[int, Camera],
        sightings: Mapping[int, Sightings],
        frozen: Collection[int] = (),
        still: np.ndarray | tuple[()] = (),
    ) -> None:
        self.start, self.frozen, views = cameras, frozen, list(cameras)
        own = [sightings[view] for view in views]
        self.view = np.repeat(np.arange(len(views)), [len(seen) for seen in own])
        self.solids = Solids.concatenate([seen.solids for seen in own])
        self.step, ids = (np.concatenate([getattr(seen, name) for seen in own]) for name in ("step", "id"))
        self.ids, self.target = np.unique(ids, return_inverse=True)
        keys = paired(self.step * ~np.isin(ids, still), self.target)
        self.keys, self.place = np.unique(keys, return_inverse=True)

        counts, free = [len(camera.frames) for camera in cameras.values()], ~np.isin(views, list(frozen))
        self.first_pose = dict(zip(views, np.cumsum([0, *counts]).tolist(), strict=False))
        self.pose = np.concatenate(
            [self.first_pose[v] + nearest(cameras[v].frames, sightings[v].solids.frame) for v in views]
        )
        self.rotation = np.concatenate([camera.rotation for camera in cameras.values()])
        centre = np.concatenate([camera.centre for camera in cameras.values()])
        self.poses = Unknowns(np.hstack([0 * centre, centre]), free.repeat(counts)[:, None], self._expand)
        self.lenses = Unknowns(np.array([lens.lens_of(camera) for camera in cameras.values()]), free[:, None])
        self.person = (np.bincount(self.target, 2.0 * self.solids.person - 1) > 0).astype(int)
        self.places, self.statures = self._first_guess(own)
        self.tables = [self.places, self.statures, self.poses, self.lenses]
        self.outlines = Outlines(list(cameras.values()), own, free[self.view])
        rows = (self.place, self.target, self.pose, self.view)
        self.boxes = Term(self.outlines.errors, list(zip(self.tables, rows, strict=True)), robust=True)
        self.terms = [
            self.boxes,
            prior(self.statures, 1.0, SPREAD[self.person, None], robust=True),
            prior(self.lenses, lens.USUAL, lens.SPREAD),
            Term(lambda own: own[:, 3:4].clip(0) / lens.PINCUSHION, [(self.lenses, np.arange(len(views)))]),
            prior(self.poses, self.poses.values.copy(), POSE_SPREAD),
            Term(
                lambda pose: pose[:, 2:3] / LEVEL, [(self.poses, np.array([*self.first_pose.values()]))], True
            ),
        ]

    def add_points(self, view: int, points: np.ndarray) -> None:
        """Rows of u, v, x, y: pixels whose places on the ground are known."""
        clicked, rows = lens.normalise(points[:, :2], self.start[view].size), np.zeros(len(points), int)
        marks = np.column_stack([points[:, 2:], rows])

        def errors(own: np.ndarray, pose: np.ndarray) -> np.ndarray:
            local = (pose[:, :9].reshape(-1, 3, 3) @ (marks - pose[:, 9:])[..., None])[..., 0]
            misfit = local[:, :2] / np.maximum(local[:, 2:], NEAR) - lens.unproject(own, clicked)
            return misfit * np.exp(own[:, :1]) / CLICK

        index = list(self.start).index(view)
        self.terms.append(
            Term(errors, [(self.lenses, rows + index), (self.poses, rows + self.first_pose[view])])
        )

    def free_statures(self) -> None:
        """Where the metre is known, the targets' common stature is one more unknown."""
        common = Unknowns(np.ones((2, 1)))
        self.tables.insert(2, common)
        arguments = [(self.statures, np.arange(len(self.ids))), (common, self.person)]
        self.terms[1] = Term(
            lambda own, usual: (own - usual) / SPREAD[self.person, None], arguments, robust=True
        )
        self.terms.append(prior(common, 1.0, SPREAD[:, None]))

    def solve(self, steps: int = 15) -> sparse.csc_array:
        return minimise(self.tables, self.terms, steps)

    def cameras(self) -> dict[int, Camera]:
        poses, found = self._expand(self.poses.values), {}
        for (view, camera), own in zip(self.start.items(), self.lenses.values, strict=True):
            pose = poses[self.first_pose[view] :][: len(camera.frames)]
            K, dist = lens.intrinsics(own, camera.size)
            moved = replace(
                camera, K=K, dist=dist, rotation=pose[:, :9].reshape(-1, 3, 3), centre=pose[:, 9:]
            )
            found[view] = camera if view in self.frozen else moved
        return found

    def errors(self) -> dict[int, float]:
        """By view, the median misfit of its boxes in their sizes, where other views show the target too."""
        misfit = np.abs(self.outlines.misfit(*self.boxes.inputs()) * ~self.solids.cut).max(axis=1)
        shared = np.bincount(self.place)[self.place] > 1
        rows = {view: (self.view == k) & shared for k, view in enumerate(self.start)}
        return {view: float(np.median(misfit[own])) for view, own in rows.items() if own.any()}

    def _expand(self, poses: np.ndarray) -> np.ndarray:
        """A turn of the first rotation and a centre, as a whole rotation's nine entries and the centre."""
        rotation = self.rotation @ Rotation.from_rotvec(poses[:, :3]).as_matrix()
        return np.hstack([rotation.reshape(-1, 9), poses[:, 3:]])

    def _first_guess(self, own: list[Sightings]) -> tuple[Unknowns, Unknowns]:
        found = [
            locate(c, s.solids).typical(s.solids.person)
            for c, s in zip(self.start.values(), own, strict=True)
        ]
        mean = np.concatenate([places.mean for places in found])
        weight = 1 / np.concatenate([np.trace(places.covariance, axis1=1, axis2=2) for places in found])

        def average(which: np.ndarray, columns: np.ndarray) -> Unknowns:
            sums = np.column_stack([np.bincount(which, weight * column) for column in columns.T])
            return Unknowns(sums / np.bincount(which, weight)[:, None])

        return average(self.place, mean[:, :2]), average(self.target, mean[:, 2:].clip(0.1, 5))
