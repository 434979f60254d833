"""GTA-Net's global match (Eq. 15-18): a few matches give a map of the ground, and the map matches the rest.

A robust fit finds four to six inliers in pure noise, so a map is believed only as far as it explains the
boxes better than chance would, after paying for its own freedom.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mvtrack.associate.frame_pairs.explanation import (
    Explanation,
    FramePair,
    Matches,
    TwoWayMap,
    explain,
)
from mvtrack.associate.frame_pairs.restart import propose_start
from mvtrack.boxes import areas, centres
from mvtrack.geometry.homography import project

MIN_MATCHES = 4
WIDENING = (6.0, 3.0, 1.5, 1.0, 1.0)  # of the error, by round: a map is rough far from its first matches
NEAR = 0.7  # box sizes; a wrong match with the next car along must not bend the map
PLACE = 0.5  # box sizes
CONVINCING = 20.0  # the evidence from which no other start is tried


@dataclass(frozen=True)
class Family:
    """Maps of one kind. Simple ones need fewer right matches, and stay sane along a single road."""

    estimate: Callable[[np.ndarray, np.ndarray, float], np.ndarray | None]
    freedom: tuple[float, ...]  # the share of the frame open to each point that fixes it

    def fit(self, pairs: Sequence[FramePair], matches: Sequence[Matches]) -> TwoWayMap | None:
        """The robust fit both ways, or None from too few or degenerate matches."""
        first = np.concatenate([p.first.xyxy[rows] for p, (rows, _) in zip(pairs, matches, strict=True)])
        second = np.concatenate([p.second.xyxy[rows] for p, (_, rows) in zip(pairs, matches, strict=True)])
        if len(first) < len(self.freedom):
            return None
        forward, backward = self.fit_boxes(first, second), self.fit_boxes(second, first)
        return None if forward is None or backward is None else TwoWayMap(forward, backward)

    def fit_boxes(self, source: np.ndarray, target: np.ndarray) -> np.ndarray | None:
        tolerance = np.sqrt(np.median(areas(target)))
        points = centres(source)
        found = self.estimate(points, centres(target), tolerance)
        if found is None or not np.isfinite(found).all():
            return None
        found = found if len(found) == 3 else np.vstack([found, (0, 0, 1)])
        return found if 2 * np.count_nonzero(project(found, points)[1]) >= len(points) else None

    def cost(self, pair: FramePair) -> float:
        """The evidence that the best map of this kind would collect by chance."""
        places = np.prod(pair.second.frame_size) / (2 * np.pi * np.median(pair.second.errors) ** 2)
        return float(np.log(np.maximum(places * np.minimum(self.freedom, pair.leeway), 1)).sum())


def robust_homography(source: np.ndarray, target: np.ndarray, tolerance: float) -> np.ndarray | None:
    """MAGSAC, then least squares on all that lands near: targets stand in groups, and it may drop one."""
    rough = cv2.findHomography(source, target, cv2.USAC_MAGSAC, tolerance)[0]
    if rough is None:
        return None
    near = np.linalg.norm(project(rough, source)[0] - target, axis=1) < NEAR * tolerance
    return cv2.findHomography(source[near], target[near])[0] if near.sum() > MIN_MATCHES else rough


SIMILARITY = Family(
    lambda a, b, limit: cv2.estimateAffinePartial2D(a, b, ransacReprojThreshold=limit)[0], (1, 1)
)
AFFINE = Family(lambda a, b, limit: cv2.estimateAffine2D(a, b, ransacReprojThreshold=limit)[0], (1, 1, 0.1))
HOMOGRAPHY = Family(robust_homography, (1, 1, 0.1, 0.03))


@dataclass(frozen=True)
class GlobalMatch:
    explanations: list[Explanation]
    evidence: float  # that the map is true rather than luck

    @property
    def matches(self) -> list[Matches]:
        return [found.matches for found in self.explanations]


def match_globally(pairs: Sequence[FramePair]) -> GlobalMatch | None:
    """The best single map for all these frame pairs, if any matches enough boxes.

    One frame pair gives the paper's global match. Several find the map that fixed cameras keep.
    """
    best = _from_seeds(pairs, [pair.seeds for pair in pairs])
    if len(pairs) > 1 or pairs[0].leeway < 1 or (best and best.evidence > CONVINCING):
        return best
    return _best(best, _from_seeds(pairs, [propose_start(pairs[0])]))


def _from_seeds(pairs: Sequence[FramePair], seeds: Sequence[Matches]) -> GlobalMatch | None:
    """The paper's homography, and where that does not convince, simpler maps and what grows from them."""
    best = _grow(HOMOGRAPHY, pairs, seeds)
    if best and best.evidence > CONVINCING:
        return best
    best = _best(best, _grow(SIMILARITY, pairs, seeds), _grow(AFFINE, pairs, seeds))
    if best is None:
        return None
    for family in (AFFINE, HOMOGRAPHY):
        best = _best(best, _grow(family, pairs, best.matches)) or best
    # Targets stand in groups. A map that has lost a whole group finds it again only through its seeds.
    both = [np.unique(np.hstack(each), axis=1) for each in zip(best.matches, seeds, strict=True)]
    return _best(best, _grow(HOMOGRAPHY, pairs, [(rows, columns) for rows, columns in both]))


def _best(*options: GlobalMatch | None) -> GlobalMatch | None:
    return max(filter(None, options), key=lambda option: option.evidence, default=None)


def _grow(family: Family, pairs: Sequence[FramePair], matches: Sequence[Matches]) -> GlobalMatch | None:
    """Fits, matches and repeats. Matches that a round leaves as they were are only tried more strictly."""
    rounds, maps = list(WIDENING), family.fit(pairs, matches)
    while maps and rounds:
        widening = rounds.pop(0)
        explanations = [explain(maps, pair, widening) for pair in pairs]
        before, matches = matches, [found.matches for found in explanations]
        if all(map(np.array_equal, before, matches)):
            rounds = [later for later in rounds if later == 1 < widening]
        elif rounds:
            maps = family.fit(pairs, matches)
    if maps is None:
        return None
    if sum(len(rows) for rows, _ in matches) < MIN_MATCHES:
        return None
    return GlobalMatch(explanations, _support(pairs, explanations) - family.cost(pairs[0]))


def _support(pairs: Sequence[FramePair], explanations: Sequence[Explanation]) -> float:
    """Each place counts once: a parked car that lands on another by luck does so in every frame."""
    size = PLACE * np.median(np.concatenate([pair.first.sizes for pair in pairs]))
    places = np.concatenate([pair.first.points for pair in pairs]) // size
    _, place, visits = np.unique(places @ (1, 1j), return_inverse=True, return_counts=True)
    support = np.concatenate([found.support for found in explanations])
    return float((support / np.minimum(visits[place], len(pairs))).sum())
