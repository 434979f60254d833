"""Notices a camera that no longer stands where the given rig has it."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from mvtrack.calibrate.excerpt import Excerpt
from mvtrack.calibrate.fixed.linking import known_traces, matched_places
from mvtrack.calibrate.fixed.matching import Matching, Poses
from mvtrack.calibrate.fixed.pair_test import PoseFit
from mvtrack.calibrate.layout import Layout
from mvtrack.geometry.planar import fit_turn

APART = {True: 0.7, False: 0.3}  # units by which two views may disagree: in a survey, and in a rig from a run
AGREED = 0.6  # the share of the targets on shared ground that a pair must match, to need no search
REFUTED = -25.0  # the log-likelihood from which a pair is wrong, although nothing better is known
MOVED = "its camera has moved since the rig was made, and was calibrated again"


def release_moved(layout: Layout, excerpts: Sequence[Excerpt], views: Sequence[int], reach: float) -> None:
    """Takes each moved camera among `views` out of its group."""
    given = [view for view in views if view in layout.given and len(layout.members(view)) > 1]
    traces = {view: known_traces(layout, excerpts[view], view) for view in given}
    lags = np.arange(-int(reach), int(reach) + 1, 2) if reach >= 2 else np.zeros(0)
    same = Poses.of(np.ones(len(lags) + 1, complex), np.zeros(len(lags) + 1, complex), np.append(0, lags))
    votes, blame = dict.fromkeys(given, 0), dict.fromkeys(given, 0.0)
    tests = {}
    for i, j in combinations(given, 2):
        if layout.group[i] == layout.group[j]:
            matching = Matching(traces[i], traces[j], same[:1], traces[i].choose(300))
            evidence, belief = (part.sum() for part in matching.evidence())
            near = np.abs(matching.error[matching.log_ratio() > 0]) / traces[j].unit
            close = len(near) and np.median(near) < APART[layout.scales[layout.group[i]].source == "rig"]
            agreed = evidence > 0 and close and belief > AGREED * matching.weights(matching.covered()).sum()
            tests[i, j] = evidence, agreed
    sound = {view for pair, (_, agreed) in tests.items() if agreed for view in pair}
    for (i, j), (evidence, _) in sorted(tests.items(), key=lambda test: -test[1][0]):
        if {i, j} <= sound:
            continue
        fit = PoseFit.search(excerpts[i].traces, excerpts[j].traces, reach)
        if fit and fit.linked:
            ours, theirs = matched_places(layout, excerpts, (i, j), fit)
            wrong = (
                np.median(np.abs(ours - theirs))
                > traces[j].unit * APART[layout.scales[layout.group[i]].source == "rig"]
            )
            if wrong:
                # A camera that was knocked has turned about its own place, which the others still confirm.
                for view, (turn, shift) in ((i, fit_turn(ours, theirs)), (j, fit_turn(theirs, ours))):
                    centre = complex(*layout.cameras[view].centre[0, :2])
                    blame[view] -= abs(turn * centre + shift - centre)
            else:
                sound |= {i, j}
        else:
            wrong = (
                evidence < REFUTED
                and Matching(traces[i], traces[j], same, traces[i].choose(300))
                .evidence()[0]
                .sum(axis=1)
                .max()
                < REFUTED
            )
        votes[i], votes[j] = votes[i] + wrong, votes[j] + wrong
    for group in layout.groups():
        suspects = [view for view in group if votes.get(view) and view not in sound]
        if (
            len(suspects) == len([view for view in group if view in votes]) > 0
        ):  # one of them keeps the frame of reference
            suspects.remove(min(suspects, key=lambda view: (votes[view], blame[view])))
        for view in suspects:
            layout.release(view)
            layout.notes[view] = MOVED
