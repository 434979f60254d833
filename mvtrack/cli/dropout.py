"""`mvtrack simulate-dropout`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mvtrack.cli import options
from mvtrack.cli.console import console, showing_progress
from mvtrack.cli.scores import print_json, print_table
from mvtrack.errors import InputError
from mvtrack.settings import Linking
from mvtrack.simulate.settings import Damage

RATES = ",".join(f"{rate:g}" for rate in Damage.rates)
SHOWN = ("mda", "mdma", "cvidf1", "cvma", "hota")


def simulate_dropout(
    boxes: Annotated[
        Path, Argument(metavar="BOXES", help="A folder with one MOT file a view. Its IDs are always removed.")
    ],
    out: options.Out,
    truth: Annotated[
        Path | None,
        Option("--gt", metavar="TRUTH", help="The truth, against all of which each run is scored."),
    ] = None,
    rates: Annotated[str, Option(metavar="R,R,...", help="The shares to drop, from 0 to 1.")] = RATES,
    mode: Annotated[
        str,
        Option(
            metavar="random|burst|view", help="Drop single boxes, targets for a while, or part of a view."
        ),
    ] = Damage.mode,
    burst: Annotated[float, Option(metavar="SECONDS", help="The length of a burst.")] = Damage.burst,
    dark_view: Annotated[
        str | None, Option(metavar="VIEW", help="The view that goes dark, instead of the last.")
    ] = None,
    false_boxes: Annotated[
        float, Option(metavar="X", help="False boxes to add for each box.")
    ] = Damage.false_boxes,
    jitter: Annotated[
        float, Option(metavar="X", help="Noise on each edge, as a share of the size.")
    ] = Damage.jitter,
    seed: options.Seed = Damage.seed,
    write_only: Annotated[bool, Option("--write-only", help="Only write the damaged boxes.")] = False,
    associators: Annotated[
        list[str] | None,
        Option("--associator", metavar=options.ASSOCIATOR_NAMES, help="What links the views. Repeatable."),
    ] = None,
    videos: options.Videos = None,
    weights: options.Weights = None,
    fps: options.Fps = None,
    offsets: options.Offsets = None,
    max_offset: options.MaxOffset = Linking.max_offset,
    frames: options.Frames = None,
    fill: options.Fill = Linking.fill,
    device: options.Device = Linking.device,
    read_as: options.ReadAs = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Drop detections at several rates, link what is left, and score it.

    \b
    mvtrack simulate-dropout scene/det --gt scene/gt -o dropout
    mvtrack simulate-dropout scene/gt --gt scene/gt --mode burst -o dropout
    mvtrack simulate-dropout scene/det --gt scene/gt --video scene \\
        --associator geometry --associator graph -o dropout
    mvtrack simulate-dropout scene/det --rates 0.2 --write-only -o damaged
    """
    from mvtrack.simulate import dropout

    damage = Damage(_rates(rates), mode, burst, dark_view, false_boxes, jitter, seed)
    chosen = associators or [Linking.associator]
    linking = options.linking(
        Linking.tracker, chosen[0], weights, fps, offsets, max_offset, frames, fill, device, read_as
    )
    with showing_progress(quiet) as progress:
        rows = dropout.simulate_dropout(
            boxes, truth, out, damage, [] if write_only else chosen, videos or (), linking, progress
        )
    if as_json:
        print_json({"damage": asdict(damage), "rows": rows})
    elif rows:
        print_table(["associator", "rate"], SHOWN, [([r["associator"], f"{r['rate']:g}"], r) for r in rows])
    if not quiet:
        files = f"{dropout.TABLE}, {dropout.PLOT} and " if rows else ""
        console.print(f"Wrote {files}the damaged boxes to {out}")


def _rates(text: str) -> tuple[float, ...]:
    try:
        return tuple(float(rate) for rate in text.split(","))
    except ValueError:
        raise InputError(f"--rates {text}: write fractions with commas between, as in 0,0.2,0.4") from None
