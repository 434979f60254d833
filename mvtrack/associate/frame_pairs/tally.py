"""From the matches in two views' frames to evidence on their tracklets."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from mvtrack.associate.frame_pairs.explanation import FramePair
from mvtrack.associate.frame_pairs.frame_match import BELIEVED, FrameMatch, match_frames
from mvtrack.tables import Edges, PairLink

WINDOW = 40  # frame pairs that may share one map
APART = -2.0  # log-odds of being seen together and not matched
MAPPED, UNMAPPED = "homography", "appearance"
NEVER_TOGETHER = "they never show targets at the same time: check --offset and --fps"
UNLIKE = (
    "neither the layout of their targets nor their appearance agrees beyond chance: "
    "if they show the same ground, check --offset, or give --points and leave out --associator"
)


@dataclass
class Tally:
    """Takes the frame pairs of two views in order, and keeps no more than two windows of them."""

    waiting: list[FramePair] = field(default_factory=list)
    matched: list[FrameMatch] = field(default_factory=list)
    tracklets: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)  # of each frame pair's boxes

    def add(self, pair: FramePair, first: np.ndarray, second: np.ndarray) -> None:
        self.waiting.append(pair)
        self.tracklets.append((first, second))
        if len(self.waiting) == 2 * WINDOW:  # so that the last window is never a short one
            self.matched += match_frames(self.waiting[:WINDOW])
            del self.waiting[:WINDOW]

    def close(self, first: str, second: str, offset: float) -> tuple[PairLink, Edges]:
        self.matched += match_frames(self.waiting)
        if not self.matched:
            link = PairLink(first, second, False, 0.0, UNMAPPED, offset, NEVER_TOGETHER)
            return link, Edges.concatenate([])
        maps = [found.evidence for found in self.matched if found.mapped]
        # The best of many tries is luckier than one, and look-alikes prove no more for being seen again.
        by_map = max(maps, default=-np.inf) - np.log(len(self.matched))
        by_appearance = np.mean([found.evidence for found in self.matched if not found.mapped] or -np.inf)
        mapped = by_map > min(by_appearance, BELIEVED)
        model, evidence = (MAPPED, by_map) if mapped else (UNMAPPED, by_appearance)
        linked = bool(evidence > BELIEVED)
        reason = "" if linked else UNLIKE
        link = PairLink(first, second, linked, float(expit(evidence - BELIEVED)), model, offset, reason)
        return link, self.edges() if linked else Edges.concatenate([])

    def edges(self) -> Edges:
        """For tracklets that ever matched: plus for each match, minus for each other time both were seen."""
        total: dict[tuple[int, int], float] = defaultdict(float)
        seen: dict[int, set[int]] = defaultdict(set)
        for moment, (found, (first, second)) in enumerate(zip(self.matched, self.tracklets, strict=True)):
            for tracklet in (*first, *second):
                seen[tracklet].add(moment)
            rows, columns = found.matches
            for a, b, log_odds in zip(first[rows], second[columns], found.log_odds, strict=True):
                total[a, b] += log_odds - APART
        log_odds = [value + APART * len(seen[a] & seen[b]) for (a, b), value in total.items()]
        ends = np.array(list(total), int).reshape(-1, 2)
        return Edges(ends[:, 0], ends[:, 1], np.array(log_odds))
