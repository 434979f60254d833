"""The whole flow: observe each view, link all views on arrays, report."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from mvtrack.associate.identify import identify
from mvtrack.associate.swaps import unswapped
from mvtrack.backends import ASSOCIATORS, TRACKERS, backend
from mvtrack.errors import InputError
from mvtrack.finish.ground_paths import trace_paths
from mvtrack.finish.tracks import finish
from mvtrack.inputs import Inputs, Supplied, Views
from mvtrack.io.names import MOSAIC, PAGE
from mvtrack.io.output.writing import Reports, claim
from mvtrack.io.survey import read_survey
from mvtrack.progress import Progress, Stopwatch, silent
from mvtrack.report.page import write_page
from mvtrack.settings import Detecting, Linking
from mvtrack.tables import Edges, Observation, Result
from mvtrack.track.tracklets import make_tracklets, within_views
from mvtrack.zones.counting import count_zones
from mvtrack.zones.geojson import read_zones
from mvtrack.zones.shapes import allowed


def track(
    views: Views,
    out: Path | str | None = None,
    detecting: Detecting = Detecting(),
    linking: Linking = Linking(),
    progress: Progress = silent,
    render: bool = False,
) -> Result:
    """Finds, follows and links the targets in videos or image folders, and writes `out` if it is given."""
    return _run(Inputs.of(views, detecting.detections, detecting, linking), out, progress, render)


def associate(
    boxes: Supplied,
    out: Path | str | None = None,
    videos: Views = (),
    linking: Linking = Linking(),
    progress: Progress = silent,
    render: bool = False,
    min_score: float | None = None,
) -> Result:
    """Gives shared ids to any detector's boxes or any single-view tracker's output."""
    return _run(Inputs.of(videos, boxes, Detecting(min_score=min_score), linking), out, progress, render)


def observe_boxes(
    boxes: Supplied, videos: Views = (), linking: Linking = Linking(), progress: Progress = silent
) -> list[Observation]:
    """The first half of `associate`, for callers that link the same boxes more than once."""
    return Inputs.of(videos, boxes, Detecting(), linking).observe(None, progress)


def link(views: Sequence[Observation], linking: Linking = Linking(), progress: Progress = silent) -> Result:
    """From each view's detections to identities that all views share."""
    watch, detections = Stopwatch(), {view.name: view.boxes for view in views}
    rig, _ = read_survey(linking, {view.name: view.size for view in views})
    zones = read_zones(linking.zones, [view.name for view in views])
    views = [v.with_boxes(v.boxes[allowed(zones, v.name, v.size, v.boxes, rig)]) for v in views]
    with watch("track"):
        views = make_tracklets(views, backend(TRACKERS, linking.tracker), progress)
    with watch("associate"):
        found = backend(ASSOCIATORS, linking.associator)(views, linking, progress)
        edges = Edges.concatenate([found.edges, within_views(found.views, detections)])
        identity = identify(found.views, edges, found.links)
        views, identity = unswapped(found.views, identity, edges, found.links)
    with watch("fill"):
        views = finish(views, identity, found.links, linking.fill)
    ground = trace_paths(views, rig)
    return Result(
        views, detections, found.links, watch.seconds, rig, ground, count_zones(zones, views, ground, rig)
    )


def _run(inputs: Inputs, out: Path | str | None, progress: Progress, render: bool) -> Result:
    if out is None:
        if render:
            raise InputError("rendering needs an output folder")
        return _observe_and_link(inputs, None, progress)
    with claim(Path(out), inputs.names, inputs.paths, _reports(progress, render)) as output:
        result = _observe_and_link(inputs, output.work, progress)
        output.write(result, asdict(inputs.detecting) | asdict(inputs.linking))
    return result


def _observe_and_link(inputs: Inputs, store: Path | None, progress: Progress) -> Result:
    watch = Stopwatch()
    with watch("observe"):
        views = inputs.observe(store, progress)
    result = link(views, inputs.linking, progress)
    return replace(result, timings=watch.seconds | result.timings)


def _reports(progress: Progress, render: bool) -> Reports:
    if not render:
        return {PAGE: write_page}
    from mvtrack.report.video import write_mosaic  # loads PyAV and OpenCV

    return {PAGE: write_page, MOSAIC: partial(write_mosaic, progress=progress)}
