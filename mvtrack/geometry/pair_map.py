"""The map from one view's ground to another's, frame by frame, for views that share no fixed ground."""

from dataclasses import dataclass

import numpy as np

from mvtrack.geometry.ground_plane import GroundPlane
from mvtrack.geometry.homography import HORIZON, apply, interpolate
from mvtrack.tables import Observation


@dataclass(frozen=True)
class PairMap:
    source: GroundPlane
    target: GroundPlane
    frames: np.ndarray  # (T,) of the target view, increasing
    homographies: np.ndarray  # (T, 3, 3) at those frames

    def carry(self, source: Observation, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pixel at which each of the source's boxes stands in its `frame` of the target, and its size."""
        homography = interpolate(self.homographies, self.frames, frame)
        return self.target.pixel(apply(homography, self.source.place(source)[:, None, :2], HORIZON)[0][:, 0])
