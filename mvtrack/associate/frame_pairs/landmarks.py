"""Seeds for the global match from marks on the ground, which needs no network."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from mvtrack.associate.frame_pairs.explanation import FrameTargets, Matches, best_matches
from mvtrack.geometry.homography import project

SIDE = 960  # pixels, at most, at which a frame is searched
COUNT = 2000
RATIO = 0.8  # Lowe's test: the nearest description must be this much nearer than the next
TOLERANCE = 4.0  # pixels of the searched frame
FEWEST = 20  # that agree with one map; chance gives up to a dozen
LEAN = 2.0  # box sizes by which a target's centre, being above the ground, may miss the ground's map


@dataclass(frozen=True)
class Landmarks:
    """SIFT's points (Lowe, IJCV 2004) in one frame."""

    points: np.ndarray  # (N, 2) in the view's pixels
    descriptors: np.ndarray  # (N, 128)
    scale: float  # of the view's pixels in one of the searched frame's

    @classmethod
    def find(cls, image: np.ndarray, frame_size: tuple[int, int]) -> Self:
        points, descriptors = cv2.SIFT.create(COUNT).detectAndCompute(image, None)
        scale = frame_size[0] / image.shape[1]
        return cls(scale * np.reshape([point.pt for point in points], (-1, 2)), descriptors, scale)

    def map_to(self, other: Self) -> np.ndarray | None:
        """The homography that enough landmarks agree on."""
        if min(len(self.points), len(other.points)) < FEWEST:
            return None
        nearest = cv2.BFMatcher().knnMatch(self.descriptors, other.descriptors, k=2)
        distinct = {
            best.trainIdx: best.queryIdx for best, rival in nearest if best.distance < RATIO * rival.distance
        }
        if len(distinct) < FEWEST:
            return None
        source, target = self.points[list(distinct.values())], other.points[list(distinct)]
        homography, agree = cv2.findHomography(source, target, cv2.USAC_MAGSAC, TOLERANCE * other.scale)
        return homography if homography is not None and agree.sum() >= FEWEST else None


def seed(homography: np.ndarray, first: FrameTargets, second: FrameTargets) -> tuple[Matches, float]:
    """The boxes that the ground's map lays near each other, and the share of the frame that is near."""
    points, growth = project(homography, first.points)
    reach = LEAN * second.sizes
    seeds = best_matches((1 - (cdist(points, second.points) / reach) ** 2) * (growth > 0)[:, None] - 1e-9)
    return seeds, float(np.pi * np.median(reach) ** 2 / np.prod(second.frame_size))
