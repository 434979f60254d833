"""What each frame pair says: its matches, how sure each is, and whether the two views are related at all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvtrack.associate.graph.ground import FOUND, Explanation, FramePair, Matches
from mvtrack.associate.graph.maps import global_match

BELIEVED = 2.0  # the log-odds from which a map is used
SUREST = 4.0  # the most log-odds that one frame pair gives a match
LOCAL = 0.5  # the log-odds of a local match between nodes whose likeness says nothing


@dataclass(frozen=True)
class Verdict:
    matches: Matches
    log_odds: np.ndarray  # of each match, if the views are related
    mapped: bool  # whether a map made the matches, rather than appearance alone
    evidence: float  # that the views are related


def judge(pairs: Sequence[FramePair]) -> list[Verdict]:
    """Each frame pair gets its own map, or the one that all of them share where that explains it better."""
    steady = global_match(pairs) if len(pairs) > 1 else None
    verdicts = []
    for index, pair in enumerate(pairs):
        options = []
        if steady and steady.evidence > BELIEVED:
            found = steady.explanations[index]
            options.append((found.support.sum(), found, steady.evidence))
        if (own := global_match([pair])) and own.evidence > BELIEVED:
            options.append((own.evidence, own.explanations[0], own.evidence))
        if options:
            _, found, evidence = max(options, key=lambda option: option[0])
            verdicts.append(Verdict(found.matches, np.minimum(margins(found), SUREST), True, evidence))
        else:
            verdicts.append(by_appearance(pair))
    return verdicts


def margins(found: Explanation) -> np.ndarray:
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


def by_appearance(pair: FramePair) -> Verdict:
    """Without a map the local match stands. Each target of the emptier view may be any of the other's."""
    alike = pair.alike.astype(float)
    odds = np.exp(alike).mean(axis=int(len(alike) <= len(alike.T)))
    evidence = float(np.log(1 - FOUND + FOUND * odds).sum())
    return Verdict(pair.seeds, LOCAL + alike[pair.seeds] / 2, False, evidence)
