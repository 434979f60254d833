"""First guesses at where one fixed camera stands from another, each from one supposed match."""

import numpy as np

from mvtrack.calibrate.fixed.relative_pose import HORIZON, RelativePoses, nearest_rows
from mvtrack.calibrate.fixed.traces import Traces
from mvtrack.geometry.planar import squared

GUESSES = 12  # in step, and as many at other lags
FEW_ROWS = 200  # under which a guess is cheap to refine, and more are tried
BUDGET = 6e6  # comparisons of two places
ANCHORS = (8, 80)  # the fewest and the most rows of the first view that are tried
WITNESSES = 24  # rows around an anchor, at any time, that judge its guesses
NEIGHBOURS = 4
LAG_STRIDE = 3  # steps
UNLIKE = 0.5  # the most by which the logs of one target's speeds, or of one distance, differ in two views
NEAR, FAR = 0.3, 0.1  # the error of a guess: in units, and for each metre from its anchor


def guess(first: Traces, second: Traces, reach: float) -> tuple[RelativePoses, np.ndarray]:
    """Hypotheses in step and at lags up to `reach`, each with its anchor in the first view."""
    count = round(GUESSES * np.clip(FEW_ROWS / len(first), 1, 4))
    lags = LAG_STRIDE * np.arange(1, round(reach / LAG_STRIDE) + 1)
    found = [
        propose(first, second, own, count)[:2]
        for own in (np.zeros(1, int), np.append(-lags, lags))
        if len(own)
    ]
    return RelativePoses.concatenate([poses for poses, _ in found]), np.concatenate(
        [anchor for _, anchor in found]
    )


def propose(
    first: Traces, second: Traces, lags: np.ndarray, count: int, effort: float = 1.0
) -> tuple[RelativePoses, np.ndarray, np.ndarray]:
    """The best distinct guesses at these lags, with their anchors in the first view and their scores."""
    rows = first.choose(600)[0]
    crowd, widest = len(second) / len(second.steps), second.at_step.shape[1]
    wanted = int(np.clip(effort * BUDGET / (len(lags) * max(crowd, 1) / 2 * WITNESSES * widest), *ANCHORS))
    moves = squared(first.velocity[rows]) > 4 * first.velocity_variance[rows]
    guesses = [_by_velocity(first, second, _some(rows[moves], wanted), lags)]
    if 0 in lags:  # whoever stands tells no time
        guesses.append(
            _by_neighbours(first, second, _some(rows, int(np.clip(effort * BUDGET / 50 / widest**2, 4, 24))))
        )
    anchor, partner, turn, lag = map(np.concatenate, zip(*guesses, strict=True))
    shift = second.xy[partner] - turn * first.xy[anchor]
    score = _support(first, second, rows, anchor, turn, shift, lag)
    order = np.argsort(-score, kind="stable")[: 20 * count]
    # Guesses are alike if they agree where the better one is anchored.
    place = first.xy[anchor[order], None]
    landed = turn[order] * place + shift[order]
    alike = np.abs(landed - landed.diagonal()[:, None]) < 3 * NEAR * second.unit
    alike &= (np.abs(turn[order] - turn[order, None]) < 0.3) & (
        np.abs(lag[order] - lag[order, None]) <= LAG_STRIDE
    )
    best = order[~np.triu(alike, 1).any(axis=0)][:count]
    return RelativePoses.of(turn[best], shift[best], lag[best]), first.xy[anchor[best]], score[best]


def _some(rows: np.ndarray, count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(rows)[:count]


def _by_velocity(
    first: Traces, second: Traces, anchors: np.ndarray, lags: np.ndarray
) -> tuple[np.ndarray, ...]:
    """A target that moves gives the turn by its direction."""
    others = second.at_step[second.index_of(first.steps[first.step[anchors], None] + lags)]
    which, lag, slot = np.nonzero(others >= 0)
    anchor, partner = anchors[which], others[which, lag, slot]
    turn = second.velocity[partner] / first.velocity[anchor] + 1e-9
    alike = np.abs(np.log(np.abs(turn))) < UNLIKE
    return anchor[alike], partner[alike], (turn / np.abs(turn))[alike], lags[lag[alike]]


def _by_neighbours(first: Traces, second: Traces, anchors: np.ndarray) -> tuple[np.ndarray, ...]:
    """Two targets seen at once give the turn and the scale."""
    others = second.at_step[second.index_of(first.steps[first.step[anchors]])]
    which, slot = np.nonzero(others >= 0)
    partner = others[which, slot]
    ours, theirs = _spokes(first, anchors, 2)[which], _spokes(second, partner, NEIGHBOURS)
    with np.errstate(invalid="ignore"):
        turn = theirs[:, None] / ours[..., None]
    pair, own, other = np.nonzero(np.abs(np.log(np.abs(turn))) < UNLIKE)
    return anchors[which[pair]], partner[pair], turn[pair, own, other], 0 * pair


def _spokes(traces: Traces, rows: np.ndarray, count: int) -> np.ndarray:
    """(N, count) from each row to its nearest neighbours; NaN for those that it lacks."""
    others = traces.at_step[traces.step[rows]]
    spokes = traces.xy[others] - traces.xy[rows, None]
    spokes[(others < 0) | (np.abs(spokes) < 2 * NEAR * traces.unit)] = np.nan
    return np.take_along_axis(spokes, np.argsort(np.abs(spokes), axis=1)[:, :count], 1)


def _support(
    first: Traces,
    second: Traces,
    rows: np.ndarray,
    anchor: np.ndarray,
    turn: np.ndarray,
    shift: np.ndarray,
    lag: np.ndarray,
) -> np.ndarray:
    """How well others who pass the anchor's place land on targets of the second view."""
    anchors, which = np.unique(anchor, return_inverse=True)
    around = np.argsort(np.abs(first.xy[rows] - first.xy[anchors, None]), axis=1)[
        :, : max(len(rows) // 4, WITNESSES)
    ]
    witness = rows[around[:, :: max(around.shape[1] // WITNESSES, 1)][:, :WITNESSES]][which]
    landed, velocity = (
        turn[:, None] * first.xy[witness] + shift[:, None],
        turn[:, None] * first.velocity[witness],
    )
    index = second.index_of(first.steps[first.step[witness]] + lag[:, None])
    other = nearest_rows(second, second.xy, index, landed, velocity)
    variance = (NEAR * second.unit + FAR * np.abs(first.xy[witness] - first.xy[anchor, None])) ** 2
    variance += (first.noise.total[witness] + second.noise.total[other]) / 2
    sway = first.velocity_variance[witness] + second.velocity_variance[other] + variance / (3 * HORIZON) ** 2
    distance = (
        squared(second.xy[other] - landed) / variance + squared(second.velocity[other] - velocity) / sway
    )
    odds = (other >= 0) * np.exp(-distance / 2 - second.chance[other]) / (4 * np.pi**2 * variance * sway)
    # The anchor's own track lands on its partner's whether or not they are one target.
    return (np.log1p(odds) * np.where(first.track[witness] == first.track[anchor, None], 0.3, 1)).sum(axis=1)
