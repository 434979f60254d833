"""Links fixed cameras pair by pair, and then adjusts each group's cameras together."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from mvtrack.calibrate.bundle import Bundle
from mvtrack.calibrate.excerpt import Excerpt
from mvtrack.calibrate.fixed.link_decision import PoseFit
from mvtrack.calibrate.fixed.proposals import propose
from mvtrack.calibrate.fixed.traces import Traces
from mvtrack.calibrate.layout import Layout
from mvtrack.calibrate.scale import measure_scale
from mvtrack.calibrate.single_view import Estimate
from mvtrack.geometry.places import locate
from mvtrack.geometry.planar import as_complex, fit_turn
from mvtrack.geometry.sightings import Sightings
from mvtrack.joins import paired
from mvtrack.progress import Progress
from mvtrack.tables import Observation
from mvtrack.track.ground_clip import track_ground

SIGHTINGS, SIGHTINGS_A_VIEW = 2400, 200  # in one adjustment
Fits = dict[tuple[int, int], PoseFit | None]


def link_fixed(
    layout: Layout, excerpts: Sequence[Excerpt], views: Sequence[int], reach: float, progress: Progress
) -> Fits:
    """Joins the groups that a pair of `views` surely links, and returns the fit of each pair tried."""
    pairs = [(i, j) for i, j in combinations(views, 2) if layout.group[i] != layout.group[j]]
    if len(pairs) > 1:  # a search is slow, so the likeliest go first, and may make the others needless
        pairs.sort(key=lambda pair: -_promise(*(excerpts[view].traces for view in pair)))
    fits: Fits = {}
    for done, (i, j) in enumerate(pairs):
        progress("linking", done, len(pairs))
        if layout.group[i] != layout.group[j]:
            fits[i, j] = fit = PoseFit.search(excerpts[i].traces, excerpts[j].traces, reach)
            if fit and fit.linked:
                ours, theirs = matched_places(layout, excerpts, (i, j), fit)
                turn, shift = fit_turn(ours, theirs)
                layout.join(i, j, turn, shift, -float(fit.pose.lag[0]) * excerpts[i].seconds)
    for group in layout.groups():
        _adjust_on_pairs(layout, excerpts, [view for view in group if view in views], fits)
    return fits


def matched_places(
    layout: Layout, excerpts: Sequence[Excerpt], pair: tuple[int, int], fit: PoseFit
) -> list[np.ndarray]:
    """Where each view's present camera puts the matched targets."""
    cameras, found = [layout.cameras[view] for view in pair], []
    for view, camera, rows in zip(pair, cameras, fit.rows, strict=True):
        solids = excerpts[view].sightings.orient(camera, excerpts[view].times).solids[rows]
        found.append(as_complex(locate(camera, solids).typical(solids.person).mean))
    return found


def _adjust_on_pairs(layout: Layout, excerpts: Sequence[Excerpt], views: Sequence[int], fits: Fits) -> None:
    """One group's cameras, from the matches that linked them."""
    if not any(fit and fit.linked and i in views for (i, _), fit in fits.items()):
        return
    oriented = {v: excerpts[v].sightings.orient(layout.cameras[v], excerpts[v].times) for v in views}
    parts, count = {view: [seen[:0]] for view, seen in oriented.items()}, 0
    for (i, j), fit in fits.items():
        if fit and fit.linked and i in views and j in views:
            ours, theirs = oriented[i][fit.rows[0]], oriented[j][fit.rows[1]]
            ids = count + np.unique(paired(ours.id, theirs.id), return_inverse=True)[1]
            count += len(ids)
            parts[i].append(replace(ours, id=ids))
            parts[j].append(replace(theirs, id=ids, step=ours.step))
    adjust(layout, {view: Sightings.concatenate(own) for view, own in parts.items()}, 8)


def adjust_on_tracks(
    layout: Layout,
    excerpts: Sequence[Excerpt],
    synced: Sequence[Observation],
    views: Sequence[int],
    tempo: float,
) -> dict[tuple[int, int], int]:
    """One group's cameras, from its tracks on the ground. Returns the sightings that each pair shares."""
    steps = np.unique(np.concatenate([excerpts[view].steps for view in views]))
    own = [excerpts[view].retime(synced[view], steps) for view in views]
    times = steps * own[0].seconds
    tracks = track_ground(
        [e.view for e in own], [layout.cameras[v] for v in views], [e.people for e in own], times, tempo
    )
    seen = {}
    for view, excerpt, found in zip(views, own, tracks, strict=True):
        kept = found.confirmed & (excerpt.view.boxes.score[found.sightings.row] >= excerpt.view.strong)
        seen[view] = replace(found.sightings, id=found.target)[kept]
    adjust(layout, seen, 12)
    keys = {view: paired(own.step, own.id) for view, own in seen.items()}
    return {(i, j): len(np.intersect1d(keys[i], keys[j])) for i, j in combinations(views, 2)}


def adjust(layout: Layout, sightings: Mapping[int, Sightings], steps: int) -> None:
    """Bundle adjustment of one group on a sample of its sightings, whose ids are shared across views."""
    keys = {view: paired(seen.step, seen.id) for view, seen in sightings.items()}
    places, which, count = np.unique(
        np.concatenate([*keys.values()]), return_inverse=True, return_counts=True
    )
    # Each view chooses its share, of places that others see too if it has them.
    order = np.random.default_rng(0).random(len(places)) * np.where(count > 1, 1, 3)
    kept = np.zeros(len(places), bool)
    for own in np.split(which, np.cumsum([len(own) for own in keys.values()])[:-1]):
        wanted = max(SIGHTINGS // len(keys), SIGHTINGS_A_VIEW) / np.sqrt(count[own].mean() if len(own) else 1)
        kept[own[np.argsort(order[own], kind="stable")[: int(wanted)]]] = True
    sample = {view: seen[kept[places.searchsorted(keys[view])]] for view, seen in sightings.items()}
    if not kept.any():
        return
    bundle, first = (
        Bundle({view: layout.cameras[view] for view in sample}, sample, layout.given),
        next(iter(sample)),
    )
    for view in layout.points.keys() & sample.keys():
        bundle.add_points(view, layout.points[view])
    if layout.is_fixed(first):
        bundle.free_statures()
    bundle.solve(steps)
    layout.cameras |= bundle.cameras()
    layout.errors |= bundle.errors()
    if not layout.is_fixed(first):
        factor, layout.scales[layout.group[first]] = measure_scale(bundle)
        layout.move(sample.keys(), factor)


def _promise(first: Traces, second: Traces) -> float:
    return float(propose(first, second, np.zeros(1, int), 3, effort=0.02)[2].sum())


def known_traces(layout: Layout, excerpt: Excerpt, view: int) -> Traces:
    return excerpt.trace(Estimate(layout.cameras[view], []))
