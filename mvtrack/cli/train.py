"""`mvtrack train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mvtrack.cli import options
from mvtrack.cli.console import console, showing_progress
from mvtrack.errors import InputError
from mvtrack.train.recipe import Training

PAPER = "The paper's modules"


def train(
    scenes: Annotated[
        list[Path],
        Argument(
            metavar="DATA",
            help="Scenes with gt/, or a VisDrone, YOLO or COCO image set.",
        ),
    ],
    out: Annotated[
        Path, Option("--out", "-o", metavar="FILE", help="The weights file to write.", show_default=False)
    ],
    model: Annotated[str, Option(metavar="crossmot|graph", help="What to train.")] = Training.model,
    labels: Annotated[
        Path | None, Option(metavar="OUT", help="The output of `mvtrack track`, instead of gt/.")
    ] = None,
    val: Annotated[
        list[Path] | None, Option(metavar="DATA", help="Labelled data to validate on. Repeatable.")
    ] = None,
    frames: options.Frames = None,
    backbone: Annotated[
        str | None,
        Option(metavar="NAME", help="A timm backbone; dla34 is the paper's.", show_default=Training.backbone),
    ] = None,
    pretrained: Annotated[bool, Option(help="Start the backbone from ImageNet weights.")] = True,
    weights: options.Weights = None,
    image_size: Annotated[
        int | None,
        Option(metavar="PIXELS", help="The long side that the network sees.", show_default="from the labels"),
    ] = None,
    epochs: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Passes over the frames.", show_default=str(Training.epochs)),
    ] = None,
    minutes: Annotated[
        float | None, Option(metavar="N", help="Fit the whole schedule into this time instead.")
    ] = None,
    steps: Annotated[int | None, Option(min=1, metavar="N", help="Or into this many steps.")] = None,
    batch: Annotated[int, Option(metavar="N", help="Images a step in each process; even.")] = Training.batch,
    size_weights: Annotated[bool, Option(help="1: size-weighted box losses.", rich_help_panel=PAPER)] = True,
    attention: Annotated[
        bool, Option(help="2: self-attention across targets.", rich_help_panel=PAPER)
    ] = True,
    coupling: Annotated[bool, Option(help="3: the coupled total loss.", rich_help_panel=PAPER)] = True,
    upright: Annotated[
        bool, Option("--upright", help="Never turn an image set's crops: for cameras on the ground.")
    ] = False,
    seed: options.Seed = Training.seed,
    device: options.Device = Training.device,
    read_as: options.ReadAs = None,
    quiet: options.Quiet = False,
) -> None:
    """Train a fast network on your own targets. The same command resumes a stopped run.

    \b
    mvtrack train scene -o net.safetensors --minutes 30
    mvtrack train scene --labels out -o net.safetensors --minutes 30
    mvtrack train data.yaml -o net.safetensors --minutes 30
    mvtrack track scene --weights net.safetensors -o fast
    """
    if sum(length is not None for length in (epochs, minutes, steps)) > 1:
        raise InputError("give only one of --epochs, --minutes and --steps")
    if backbone and weights:
        raise InputError("--weights brings its own backbone: leave out --backbone")
    training = Training(
        model=model,
        backbone=backbone or Training.backbone,
        pretrained=pretrained,
        weights=weights,
        image_size=image_size,
        frames=options.frame_range(frames),
        read_as=tuple(read_as or ()),
        epochs=epochs or Training.epochs,
        steps=steps,
        minutes=minutes,
        batch=batch,
        size_weights=size_weights,
        attention=attention,
        coupling=coupling,
        upright=upright,
        seed=seed,
        device=device,
    )
    from mvtrack.train import run

    with showing_progress(quiet) as progress:
        trained = run.train(scenes, out, training, labels, val or (), progress)
    if trained and not quiet:
        console.print(
            f"Trained for {trained.steps} steps in {trained.seconds / 60:.1f} minutes. "
            f"Step {trained.best_step} validated best, at {trained.score:.3f}.\n"
            f"Wrote {out}, and the curves to {trained.curves}."
        )
