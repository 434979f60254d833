"""The whole flow, in six stages: observe, track, calibrate, associate, finish, report."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from mvtrack.associate.identify import identify_all
from mvtrack.backends import ASSOCIATORS, GEOMETRY, TRACKERS, backend
from mvtrack.calibrate.calibration import calibrate
from mvtrack.calibrate.from_identities import complete_rig
from mvtrack.finish.ground_paths import trace_paths
from mvtrack.finish.tracks import finish
from mvtrack.geometry.rig import Rig
from mvtrack.inputs import Inputs, Supplied, Views
from mvtrack.io.survey import Survey, read_survey
from mvtrack.io.zones import read_zones
from mvtrack.progress import Progress, Stopwatch, silent
from mvtrack.report.outputs import open_report
from mvtrack.settings import Detecting, Linking
from mvtrack.spool import spooling_near
from mvtrack.tables import Observation, Result
from mvtrack.track.frame_rate import settle_rates
from mvtrack.track.numbering import relabel
from mvtrack.track.tracklets import make_tracklets
from mvtrack.windows.joining import link_in_windows
from mvtrack.zones.counting import count_zones
from mvtrack.zones.shapes import Zone, allowed


def track(
    views: Views,
    out: Path | str | None = None,
    detecting: Detecting = Detecting(),
    linking: Linking = Linking(),
    progress: Progress = silent,
    render: bool = False,
    blur: bool = False,
) -> Result:
    """Finds, follows and links the targets in videos or image folders, and writes `out` if it is given."""
    with spooling_near(out):
        return _run(Inputs.of(views, detecting.detections, detecting, linking), out, progress, render, blur)


def associate(
    boxes: Supplied,
    out: Path | str | None = None,
    videos: Views = (),
    linking: Linking = Linking(),
    progress: Progress = silent,
    render: bool = False,
    min_score: float | None = None,
    blur: bool = False,
) -> Result:
    """Gives shared ids to any detector's boxes or any single-view tracker's output."""
    with spooling_near(out):
        inputs = Inputs.of(videos, boxes, Detecting(min_score=min_score), linking)
        return _run(inputs, out, progress, render, blur)


def _run(inputs: Inputs, out: Path | str | None, progress: Progress, render: bool, blur: bool) -> Result:
    watch = Stopwatch()
    with open_report(inputs, out, render, blur, progress) as report:
        with watch("observe"):  # 1: each view's frames become boxes
            views = inputs.observe(report.work, progress)
        result = link(views, inputs.linking, progress)  # 2 to 5
        # 6: the result becomes files, a video and a page
        return report.write(replace(result, timings=watch.seconds | result.timings))


def link(views: Sequence[Observation], linking: Linking = Linking(), progress: Progress = silent) -> Result:
    """Stages 2 to 5: from each view's detections to identities that all views share, and their paths."""
    survey = read_survey(linking, {view.name: view.size for view in views})
    zones = read_zones(linking.zones, [view.name for view in views])
    stages = partial(_link_at_once, linking=linking, survey=survey, zones=zones)
    # Where the rig has every camera, a long clip is taken a window at a time.
    result = link_in_windows(settle_rates(views), survey.rig, linking.max_offset, stages, progress)
    return replace(result, counts=count_zones(zones, result.views, result.ground, result.rig))


def _link_at_once(
    views: Sequence[Observation], progress: Progress, linking: Linking, survey: Survey, zones: Sequence[Zone]
) -> Result:
    watch, detections = Stopwatch(), {view.name: view.boxes for view in views}
    views = supplied = _within(zones, views, survey.rig)
    with watch("track"):  # 2: each view's boxes become tracklets
        views = make_tracklets(views, backend(TRACKERS, linking.tracker), progress)
    with watch("associate"):
        # 3: all views' tracklets become cameras and clocks, for the associator that works from those
        known = (
            calibrate(views, survey, linking.max_offset, progress)
            if linking.associator == GEOMETRY
            else views
        )
        # 4: the associator weighs the evidence, and one clustering makes identities of it
        found = backend(ASSOCIATORS, linking.associator)(known, linking, progress)
        views, identity = identify_all(found, supplied)
        # Identities give the cameras that tracklets could not, such as a drone's poses.
        rig = complete_rig([relabel(view, identity) for view in views], found, survey)
    with watch("fill"):  # 5: identities become tracks, and paths on the ground
        views = finish(_within(zones, views, rig), identity, found.links, rig, linking.fill)
        ground = trace_paths(views, rig)
    return Result(views, detections, found.links, watch.seconds, rig, ground)


def _within(zones: Sequence[Zone], views: Sequence[Observation], rig: Rig) -> list[Observation]:
    """The views without the boxes that the zones leave out."""
    return (
        [view.with_boxes(view.boxes[allowed(zones, view.name, view.size, view.boxes, rig)]) for view in views]
        if zones
        else list(views)
    )


def observe_boxes(
    boxes: Supplied, videos: Views = (), linking: Linking = Linking(), progress: Progress = silent
) -> list[Observation]:
    """The first half of `associate`, for callers that link the same boxes more than once."""
    return Inputs.of(videos, boxes, Detecting(), linking).observe(None, progress)
