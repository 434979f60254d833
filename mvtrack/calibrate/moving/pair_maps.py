"""The maps of linked pairs as the rig holds them: both ways round, and by frame."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from mvtrack.boxes import NO_ID
from mvtrack.calibrate.moving.candidates import rows_of
from mvtrack.calibrate.moving.map_model import as_homographies
from mvtrack.calibrate.moving.pairing import sample_spacing
from mvtrack.calibrate.moving.samples import Pair, Trajectories
from mvtrack.calibrate.moving.smoother import fit_maps
from mvtrack.geometry.ground_plane import is_eye_level
from mvtrack.geometry.pair_map import PairMap
from mvtrack.geometry.rig import Rig
from mvtrack.tables import Observation, PairLink
from mvtrack.track_index import TrackIndex, keep_surest

MIN_SHARED = 4  # matched samples


def both_ways(
    first: Observation, second: Observation, pair: Pair, maps: np.ndarray
) -> dict[tuple[str, str], PairMap]:
    """`maps` are those of the pair's steps."""

    def one_way(source: Trajectories, target: Trajectories, view: Observation, own: np.ndarray) -> PairMap:
        before, after = np.eye(3), np.eye(3)
        before[:2, 2], after[:2, 2] = -source.origin, target.origin
        own = after @ (own / own[:, 2:, 2:]) @ before
        return PairMap(source.ground, target.ground, view.frame_at(pair.times), own)

    forth = as_homographies(maps)
    return {
        (first.name, second.name): one_way(pair.first, pair.second, second, forth),
        (second.name, first.name): one_way(pair.second, pair.first, first, np.linalg.pinv(forth)),
    }


def complete_maps(views: Sequence[Observation], links: Sequence[PairLink], rig: Rig) -> Rig:
    """The rig with a map for each linked pair that still needs one. `views` have identities for ids."""
    named, maps = {view.name: view for view in views if (view.boxes.id != NO_ID).any()}, dict(rig.maps)

    @cache
    def trace(name: str) -> tuple[Trajectories, np.ndarray]:
        """A view's unbroken stretches of track, and the identity of each."""
        view, boxes = named[name], keep_surest(named[name].boxes.without_appearance())
        examined = view.examined.cumsum()[boxes.frame - view.first]
        stretches = boxes.with_ids(TrackIndex.of(boxes).number_stretches(examined))
        paths = Trajectories.of(view.with_boxes(stretches), is_eye_level(view))
        return paths, boxes.id[paths.index.first]

    for names in ((link.first, link.second) for link in links if link.linked):
        if names not in maps and not rig.shares_fixed_ground(*names) and named.keys() >= set(names):
            (first, ours), (second, theirs) = map(trace, names)
            pair = Pair.of(first, second, 0.0, sample_spacing(first, second))
            a, b = rows_of(pair, ours[pair.a.tracklet], theirs[pair.b.tracklet])
            if len(a) >= MIN_SHARED:
                maps |= both_ways(named[names[0]], named[names[1]], pair, fit_maps(pair, a, b).maps)
    return replace(rig, maps=maps)
