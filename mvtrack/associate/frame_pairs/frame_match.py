"""What each frame pair says: its matches, how sure each is, and whether the two views are related at all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvtrack.associate.frame_pairs.explanation import Explanation, FramePair, Matches, score_likeness
from mvtrack.associate.frame_pairs.global_match import match_globally

BELIEVED = 3.0  # the log-odds from which a map is used, and two views are linked
SUREST = 4.0  # the most log-odds that one frame pair gives a match


@dataclass(frozen=True)
class FrameMatch:
    matches: Matches
    log_odds: np.ndarray  # of each match, if the views are related
    mapped: bool  # whether a map made the matches, rather than appearance alone
    evidence: float  # that the views are related


def match_frames(pairs: Sequence[FramePair]) -> list[FrameMatch]:
    """Each frame pair gets its own map, or the one that all of them share where that explains it better."""
    steady = match_globally(pairs) if len(pairs) > 1 else None
    matched = []
    for index, pair in enumerate(pairs):
        options = []
        if steady and steady.evidence > BELIEVED:
            found = steady.explanations[index]
            options.append((found.support.sum(), found, steady.evidence))
        if (own := match_globally([pair])) and own.evidence > BELIEVED:
            options.append((own.evidence, own.explanations[0], own.evidence))
        if options:
            _, found, evidence = max(options, key=lambda option: option[0])
            log_odds = np.minimum(measure_margins(found), SUREST)
            matched.append(FrameMatch(found.matches, log_odds, True, evidence))
        else:
            matched.append(match_without_map(pair))
    return matched


def measure_margins(found: Explanation) -> np.ndarray:
    """For each match, the evidence lost by the best way to do without it: to drop it, move it or swap it."""
    rows, columns = found.matches
    gain = np.maximum(found.gain, 0)
    own = gain[rows, columns]
    free_rows, free_columns = np.delete(gain, rows, axis=0), np.delete(gain, columns, axis=1)
    moved = np.maximum(
        free_rows[:, columns].max(axis=0, initial=0), free_columns[rows].max(axis=1, initial=0)
    )
    crossed = gain[np.ix_(rows, columns)]
    swapped = crossed + crossed.T - own
    np.fill_diagonal(swapped, 0)
    return own - np.maximum(moved, swapped.max(axis=1, initial=0))


def match_without_map(pair: FramePair) -> FrameMatch:
    """The local match stands."""
    return FrameMatch(pair.seeds, pair.alike[pair.seeds].astype(float) / 2, False, score_likeness(pair.alike))
