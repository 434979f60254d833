"""`mvtrack associate`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument

from mvtrack.cli import options
from mvtrack.cli.console import showing_progress
from mvtrack.settings import Linking


def associate(
    boxes: Annotated[
        Path,
        Argument(
            metavar="BOXES", help="A folder with one MOT file a view: detections, or single-view tracks."
        ),
    ],
    out: options.Out,
    videos: options.Videos = None,
    min_score: options.MinScore = None,
    weights: options.Weights = None,
    associator: options.Associator = Linking.associator,
    rig: options.RigFile = None,
    points: options.Points = None,
    sizes: options.Sizes = None,
    embedder: options.Embedder = None,
    fps: options.Fps = None,
    offsets: options.Offsets = None,
    max_offset: options.MaxOffset = Linking.max_offset,
    frames: options.Frames = None,
    fill: options.Fill = Linking.fill,
    device: options.Device = Linking.device,
    read_as: options.ReadAs = None,
    render: options.Render = False,
    quiet: options.Quiet = False,
) -> None:
    """Give shared IDs to boxes from any detector or single-view tracker.

    \b
    mvtrack associate boxes/ --fps 25 -o out
    mvtrack associate boxes/ --video a.mp4 --video b.mp4 -o out
    """
    linking = options.linking(
        Linking.tracker, associator, weights, fps, offsets, max_offset, frames, fill, device, read_as
    )
    linking = replace(
        linking, rig=rig, points=tuple(points or ()), size=options.sizes_by_view(sizes), embedder=embedder
    )
    from mvtrack import pipeline
    from mvtrack.cli.summary import print_summary

    with showing_progress(quiet) as progress:
        result = pipeline.associate(boxes, out, videos or (), linking, progress, render, min_score)
    print_summary(result, out, render, quiet)
