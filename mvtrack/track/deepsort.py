"""CrossMOT's single-view tracker: DeepSORT on the single-view embedding, with the published thresholds."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from mvtrack.assignment import assign
from mvtrack.boxes import NO_ID, iou
from mvtrack.errors import InputError
from mvtrack.tables import Observation
from mvtrack.track import kalman
from mvtrack.track.online import FrameBoxes, track_clip

MAX_COSINE_DISTANCE = 0.3
MAX_IOU_DISTANCE = 0.7
GATE = 9.4877  # the 95% point of chi-square with four degrees of freedom
CONFIRMING = 3  # frames without a miss: three hits, or two on keyframes
MAX_AGE = 80  # frames
GALLERY = 100  # of a target's latest embeddings
BARRED = 2.0  # a distance that no limit admits


@dataclass
class Track:
    tracklet: int
    kind: int
    first: int  # frames
    last: int
    step: int  # the examined frames up to its last
    gallery: np.ndarray  # (N, D) its latest embeddings


def track(view: Observation) -> np.ndarray:
    """Unlike in DeepSORT, a confirmed track keeps the boxes that confirmed it."""
    ids = track_clip(DeepSort(needed := min(CONFIRMING, len(view.times))), view)
    lasting = (ids != NO_ID) & (view.boxes.frame - view.boxes.frame[ids] + 1 >= needed)
    return np.where(np.isin(ids, ids[lasting]), ids, NO_ID)


class DeepSort:
    def __init__(self, needed: int = CONFIRMING) -> None:
        """A track is confirmed once it has lasted the `needed` frames."""
        self.needed, self.count, self.step, self.predicted_to = needed, 0, 0, 0.0
        self.state = kalman.start(np.zeros((0, 4)))
        self.tracks: list[Track] = []

    def update(self, frame: FrameBoxes) -> np.ndarray:
        """See `OnlineTracker`. Tracks that are not confirmed yet have their numbers too."""
        self.step += frame.examined  # a frame that was skipped is no miss
        if frame.camera_motion is not None and np.isnan(frame.camera_motion).any():
            self._keep([False] * len(self.tracks))  # a cut ends every track
        elif frame.camera_motion is not None and self.tracks:
            kalman.warp(self.state, frame.camera_motion)
        ids, strong = np.full(len(frame.weak), NO_ID), (~frame.weak).nonzero()[0]
        if len(strong):
            if not frame.descriptor.shape[1]:
                raise InputError("--tracker crossmot matches by appearance: give it videos, and --weights")
            self._keep([self._is_expected(track, frame.number) for track in self.tracks])
            if self.tracks:
                self._continue(frame, strong, ids)
            self._start(frame, strong[ids[strong] == NO_ID], ids)
            self.predicted_to = frame.seconds
        self.count += len(ids)
        return ids

    def _is_confirmed(self, track: Track) -> bool:
        return track.last - track.first + 1 >= self.needed

    def _is_expected(self, track: Track, frame: int) -> bool:
        return track.step == self.step - 1 or (self._is_confirmed(track) and frame - track.last <= MAX_AGE)

    def _keep(self, alive: list[bool]) -> None:
        self.state, self.tracks = self.state[np.array(alive, bool)], list(compress(self.tracks, alive))

    def _continue(self, frame: FrameBoxes, rows: np.ndarray, ids: np.ndarray) -> None:
        state, tracks, seconds = self.state, self.tracks, frame.seconds - self.predicted_to
        measured, embeddings = frame.measured[rows], frame.descriptor[rows].astype("f4")
        kalman.predict(state, seconds)
        unlike = np.outer([track.kind for track in tracks], frame.kinds[rows]) < 0
        appearance = 1 - np.array([(track.gallery @ embeddings.T).max(axis=0) for track in tracks])
        appearance[
            unlike | (kalman.distance(state, measured, kalman.shape_change(state, measured)) > GATE)
        ] = BARRED
        appearance[[not self._is_confirmed(track) for track in tracks]] = BARRED
        overlap = np.where(unlike, BARRED, 1 - iou(kalman.boxes(state)[:, None], frame.xyxy[rows]))
        targets, columns = cascade(appearance, overlap, self.step - np.array([t.step for t in tracks]))
        state[targets] = kalman.update(state[targets], measured[columns], seconds)
        for target, column in zip(targets, columns, strict=True):
            track, row = tracks[target], rows[column]
            ids[row], track.kind, track.last, track.step = (
                track.tracklet,
                frame.kinds[row],
                frame.number,
                self.step,
            )
            track.gallery = np.vstack([embeddings[column], track.gallery[: GALLERY - 1]])

    def _start(self, frame: FrameBoxes, rows: np.ndarray, ids: np.ndarray) -> None:
        ids[rows], now = self.count + rows, (frame.number, frame.number, self.step)
        self.state = np.vstack([self.state, kalman.start(frame.measured[rows])])
        self.tracks += [Track(ids[r], frame.kinds[r], *now, frame.descriptor[[r]].astype("f4")) for r in rows]


def cascade(appearance: np.ndarray, overlap: np.ndarray, age: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Targets and their boxes: by appearance, the latest seen first; then by overlap, if just seen."""
    box, free = np.full(len(age), -1), np.ones(overlap.shape[1], bool)
    ages = np.unique(age[(appearance <= MAX_COSINE_DISTANCE).any(axis=1)])
    rounds = [(appearance, MAX_COSINE_DISTANCE, level) for level in ages] + [(overlap, MAX_IOU_DISTANCE, 1)]
    for distance, limit, level in rounds:
        waiting, offered = ((age == level) & (box < 0)).nonzero()[0], free.nonzero()[0]
        targets, columns = assign(distance[waiting][:, offered].astype(float), limit)
        box[waiting[targets]], free[offered[columns]] = offered[columns], False
    return (box >= 0).nonzero()[0], box[box >= 0]
