"""`mvtrack track`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mvtrack.backends import TRACKERS
from mvtrack.cli import options
from mvtrack.cli.console import showing_progress
from mvtrack.settings import Detecting, Linking


def track(
    views: Annotated[
        list[Path],
        Argument(metavar="VIEW", help="Videos or image folders, or one folder that holds them."),
    ],
    out: options.Out,
    classes: Annotated[str, Option(metavar="NAME,NAME", help="What to track.")] = ",".join(Detecting.classes),
    detector: Annotated[
        str, Option(metavar="NAME|FOLDER|FILE.onnx", help="A transformers detector, or a YOLO as ONNX.")
    ] = Detecting.detector,
    weights: options.Weights = None,
    detections: Annotated[
        Path | None, Option(metavar="DIR", help="A folder of MOT files to use instead of a detector.")
    ] = None,
    min_score: options.MinScore = None,
    image_size: Annotated[
        int | None,
        Option(
            metavar="N",
            help="The long side that the detector sees, in pixels.",
            show_default="the detector's own",
        ),
    ] = None,
    tiles: Annotated[
        str, Option(metavar="auto|N", help="Tiles along the long side, for small targets.")
    ] = "auto",
    detect_every: Annotated[str, Option(metavar="auto|N", help="Frames between detections.")] = "auto",
    tracker: Annotated[
        str, Option(metavar="|".join(TRACKERS), help="What follows targets in a view.")
    ] = Linking.tracker,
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
    """Find the people and vehicles in videos, and give each one ID across all views.

    \b
    mvtrack track a.mp4 b.mp4 -o out
    mvtrack track scene/ --classes person --render -o out
    mvtrack track scene/ --detections scene/det -o out
    mvtrack track a.mp4 b.mp4 --offset b=12 --detector yolo.onnx -o out
    """
    detecting = Detecting(
        classes=tuple(name.strip().lower() for name in classes.split(",")),
        detector=detector,
        detections=detections,
        min_score=min_score,
        image_size=image_size,
        tiles=options.auto_or_count("--tiles", tiles),
        detect_every=options.auto_or_count("--detect-every", detect_every),
    )
    linking = options.linking(
        tracker, associator, weights, fps, offsets, max_offset, frames, fill, device, read_as
    )
    linking = replace(
        linking, rig=rig, points=tuple(points or ()), size=options.sizes_by_view(sizes), embedder=embedder
    )
    from mvtrack import pipeline
    from mvtrack.cli.summary import print_summary

    with showing_progress(quiet) as progress:
        result = pipeline.track(views, out, detecting, linking, progress, render)
    print_summary(result, out, render, quiet)
