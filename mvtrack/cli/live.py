"""`mvtrack live`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from threading import Event, Thread
from typing import Annotated

from typer import Argument, Option

from mvtrack.cli import options
from mvtrack.cli.console import console, showing_notes
from mvtrack.live import DEFAULT_DELAY
from mvtrack.settings import Detecting, Linking

STOPPING = (signal.SIGINT, signal.SIGTERM)


@options.expand(options.detecting, options.linking)
def live(
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE",
            help="A stream's address, a webcam's number or a video, each as [NAME=]SOURCE; or one folder "
            "of videos or of MOT files.",
        ),
    ],
    *,
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="OUT", help="A folder to append the tracks and positions to."),
    ] = None,
    delay: Annotated[
        float, Option(metavar="SECONDS", help="How much later than its own a line's frames may be.")
    ] = DEFAULT_DELAY,
    fast: Annotated[
        bool, Option("--fast", help="Play files as quickly as possible, and drop nothing.")
    ] = False,
    serve: Annotated[
        int | None, Option(metavar="PORT", help="Show the views and the map at http://127.0.0.1:PORT.")
    ] = None,
    detecting: Detecting,
    linking: Linking,
    blur: options.Blur = False,
    quiet: options.Quiet = False,
) -> None:
    """Track cameras as they run, and print one line of JSON for each step.

    \b
    mvtrack live door=rtsp://user:password@camera1/stream hall=rtsp://camera2/stream -o out
    mvtrack live a.mp4 b.mp4 --rig out --serve 8080
    mvtrack live scene/det --fps 25 --fast
    """
    from mvtrack.live.live_run import run_live

    stop, count, ids = Event(), 0, 0
    steps = run_live(sources, out, detecting, linking, delay, fast, serve, blur, stop)
    with showing_notes(quiet), closing(steps), ExitStack() as stack:
        for count, step in enumerate(steps, 1):
            if count == 1:
                stack.enter_context(_stopping(stop))
            sys.stdout.write(step.to_json() + "\n")
            sys.stdout.flush()
            ids = max([ids, *(target.id for target in step.targets)])
    if not quiet:
        console.print(f"{count} steps, and IDs up to {ids}" + f", in {out}" * bool(out))


@contextmanager
def _stopping(stop: Event) -> Iterator[None]:
    """Ctrl-C or SIGTERM ends the run once the frames so far are told. A second one does so at once."""
    before = {number: signal.getsignal(number) for number in STOPPING}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def handle(*_: object) -> None:
        restore()
        Thread(target=stop.set).start()  # this thread may be holding the event's lock

    for number in STOPPING:
        signal.signal(number, handle)
    try:
        yield
    finally:
        restore()
