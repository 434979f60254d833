"""Notices a camera that no longer stands where the given rig, or its points, have it."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from mvtrack.calibrate.excerpt import Excerpt
from mvtrack.calibrate.fixed.grouping import known_traces, matched_places
from mvtrack.calibrate.fixed.link_decision import PoseFit
from mvtrack.calibrate.fixed.relative_pose import Matching, RelativePoses
from mvtrack.calibrate.fixed.traces import Traces
from mvtrack.calibrate.layout import Layout
from mvtrack.geometry.planar import fit_turn

SURVEYED, LEARNT = 0.7, 0.3  # units by which two views may disagree: in a user's survey, and in a run's rig
AGREED = 0.6  # the share of the targets on shared ground that a pair must match, to need no search
REFUTED = -25.0  # the log-likelihood from which a pair is wrong, although nothing better is known
ROWS = 300
MOVED = "its camera has moved since the rig was made, and was calibrated again"
MISPLACED = "its points put targets elsewhere than the other views do, so it was calibrated without them"


def release_moved(layout: Layout, excerpts: Sequence[Excerpt], views: Sequence[int], reach: float) -> None:
    """Takes each moved camera among `views` out of its group. So far, all their cameras are the user's."""
    for group in ([view for view in group if view in views] for group in layout.groups()):
        for view in _find_moved(layout, excerpts, group, reach) if len(group) > 1 else ():
            layout.notes[view] = MISPLACED if view in layout.points else MOVED
            layout.release(view)


def _find_moved(layout: Layout, excerpts: Sequence[Excerpt], group: list[int], reach: float) -> list[int]:
    traces = {view: known_traces(layout, excerpts[view], view) for view in group}
    slack = SURVEYED if layout.scales[layout.group[group[0]]].source in ("rig", "points") else LEARNT
    evidence, sound = {}, set()
    for i, j in combinations(group, 2):
        matching = _match_as_given(traces[i], traces[j], np.zeros(1))
        evidence[i, j], belief = (part.sum() for part in matching.evidence())
        misses = np.abs(matching.error[matching.log_ratio() > 0]) / traces[j].unit
        agreed = evidence[i, j] > 0 and belief > AGREED * matching.weights(matching.covered()).sum()
        if agreed and len(misses) and np.median(misses) < slack:
            sound |= {i, j}
    votes, stirred = Counter[int](), dict.fromkeys(group, 0.0)
    for i, j in sorted(evidence, key=lambda pair: -evidence[pair]):
        if {i, j} <= sound:
            continue
        fit = PoseFit.search(excerpts[i].traces, excerpts[j].traces, reach)
        if fit and fit.linked:
            ours, theirs = matched_places(layout, excerpts, (i, j), fit)
            if np.median(np.abs(ours - theirs)) < slack * traces[j].unit:
                sound |= {i, j}
                continue
            votes.update((i, j))
            # A camera that was knocked has turned about its own place, and would have to go least far.
            for view, (turn, shift) in ((i, fit_turn(ours, theirs)), (j, fit_turn(theirs, ours))):
                centre = complex(*layout.cameras[view].centre[0, :2])
                stirred[view] += abs(turn * centre + shift - centre)
        elif evidence[i, j] < REFUTED:
            lags = np.arange(-(reach // 2), reach // 2 + 1) * 2
            if _match_as_given(traces[i], traces[j], lags).evidence()[0].sum(axis=1).max() < REFUTED:
                votes.update((i, j))
    moved = sorted(votes.keys() - sound, key=lambda view: (votes[view], -stirred[view]))
    return moved[len(moved) == len(group) :]  # one of them keeps the frame of reference


def _match_as_given(first: Traces, second: Traces, lags: np.ndarray) -> Matching:
    return Matching(first, second, RelativePoses.same(lags), first.choose(ROWS))
