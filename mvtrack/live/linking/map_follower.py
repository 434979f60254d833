"""Two views, of which one moves: follows the map between them, and sums what it says of tracklets."""

from dataclasses import replace
from math import exp

import numpy as np

from mvtrack.boxes import NO_ID
from mvtrack.calibrate.moving.beam_search import Beam, Moment, drift
from mvtrack.calibrate.moving.candidates import Candidates
from mvtrack.calibrate.moving.map_model import MOVING, Prior
from mvtrack.calibrate.moving.pairing import Pairing
from mvtrack.calibrate.moving.samples import ECHO, Samples, Trajectories
from mvtrack.classes import kind
from mvtrack.live.feed import Feed
from mvtrack.live.linking.health import Health

MEMORY = 1.0  # seconds for which a vote counts
FAINT = 0.05  # log-odds under which it is forgotten


class MapFollower:
    def __init__(self, feeds: tuple[Feed, Feed], pairing: Pairing, step: int, seconds: float) -> None:
        """It starts from the map at a `step` of the pairing, which lies at `seconds` on the shared clock."""
        self.feeds, self.pair, self.fit = feeds, pairing.pair, pairing.candidates.fit
        self.prior, self.seconds, self.health = Prior.of(self.pair), seconds, Health()
        rates = np.unique([self.fit.rate, max(self.fit.rate, MOVING)])
        steps, zeros = np.full(len(rates), step), np.zeros(len(rates))
        self.beam = Beam(self.fit.maps[steps], self.fit.covariance[steps], rates, zeros, zeros, zeros, zeros)
        self.votes: dict[tuple[int, int], float] = {}  # log-odds, by a tracklet of each view
        self._before: Moment | None = None

    def update(self, time: float) -> None:
        a, b = (
            _sample(feed, paths, time)
            for feed, paths in zip(self.feeds, (self.pair.first, self.pair.second), strict=True)
        )
        if time <= self.seconds or not a or not b:
            return
        seconds, self.seconds = time - self.seconds, time
        pair = replace(self.pair, times=np.array([time]), a=a, b=b)
        moment, beam = Moment(pair, 0), drift(self.beam, self.prior, seconds)
        partner = (
            moment.inherit(self._before, beam.partner)
            if self._before
            else np.full((len(beam.rate), len(a)), -1)
        )
        beam = moment.advance(replace(beam, partner=partner), 2)
        # Each rate goes on from the best map, so that a camera may start and stop moving.
        best = np.full(len(beam.rate), beam.score.argmax())
        self.beam, self._before = replace(beam[best], rate=beam.rate, score=np.zeros(len(best))), moment

        found = Candidates.of(pair, replace(self.fit, maps=self.beam.map, covariance=self.beam.covariance))
        self.health.add(time, np.isin(np.flatnonzero(found.covered), found.a[found.log_odds > 0]).tolist())
        kept = exp(-seconds / MEMORY)
        self.votes = {key: vote * kept for key, vote in self.votes.items() if abs(vote) > FAINT}
        keys = zip(a.tracklet[found.a].tolist(), b.tracklet[found.b].tolist(), strict=True)
        for key, vote in zip(keys, (found.votes * min(seconds / ECHO, 1)).tolist(), strict=True):
            self.votes[key] = self.votes.get(key, 0.0) + vote


def _sample(feed: Feed, paths: Trajectories, time: float) -> Samples | None:
    """The view's tracklets on the ground of `paths`."""
    if not (seen := feed.boxes_at(time)):
        return None
    frame, boxes = seen
    boxes = boxes[np.argsort(boxes.id)[np.count_nonzero(boxes.id == NO_ID) :]]
    places = paths.ground.place(feed.window([frame]).with_boxes(boxes))
    places[:, :2] -= paths.origin
    return Samples.of(np.zeros(len(boxes), int), boxes.id, kind(boxes.label), places)
