"""Progress, messages and errors, all on standard error."""

import functools
import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NoReturn

import typer
from rich import progress as bars
from rich.console import Console

from mvtrack.errors import InputError, hide_passwords
from mvtrack.progress import Progress, silent

LOG_INTERVAL = 10.0  # seconds between a task's lines when there is no terminal

# Markup is off because messages quote users' file names.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


class Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        console.print(hide_passwords(f"warning: {record.getMessage()}"), style="yellow")


class Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.INFO:
            console.print(hide_passwords(record.getMessage()))


@contextmanager
def showing_notes(quiet: bool) -> Iterator[None]:
    """What a long run says of itself as it goes, beside its warnings."""
    logger, handler = logging.getLogger("mvtrack"), Notes()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(level if quiet else logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    """Turns what a user can fix into one line and an exit status: 2 for bad input, 1 for a failure."""

    @functools.wraps(command)
    def run(*arguments: object, **options: object) -> None:
        logger, handler = logging.getLogger("mvtrack"), Warnings(logging.WARNING)
        logger.addHandler(handler)
        try:
            command(*arguments, **options)
        except BrokenPipeError:
            raise  # typer ends quietly when a reader such as `head` has had enough
        except InputError as error:
            _stop(f"error: {error}", 2)
        except OSError as error:
            _stop(f"error: {error}", 1)
        except MemoryError:
            _stop("error: out of memory; try fewer views, or a part of the clip with --frames", 1)
        except KeyboardInterrupt:
            _stop("Stopped. The same command takes up any detections or training done so far.", 130)
        finally:
            logger.removeHandler(handler)

    return run


def _stop(message: str, status: int) -> NoReturn:
    console.print(hide_passwords(message), style="red")
    raise typer.Exit(status) from None


class Pace:
    """Each task's rate and time left, counted from its first report so that resumed work does not count."""

    def __init__(self) -> None:
        self.starts: dict[str, tuple[float, int]] = {}

    def __call__(self, task: str, done: int, total: int) -> str:
        start, before = self.starts.setdefault(task, (time.monotonic(), done))
        if done <= before:
            return f"{done}/{total}"
        seconds = max(time.monotonic() - start, 1e-6)
        if done >= total:
            return f"{done}/{total} in {seconds:.1f} s"
        rate = (done - before) / seconds
        return f"{done}/{total}, {rate:.1f}/s, {timedelta(seconds=round((total - done) / rate))} left"


def log_lines() -> Progress:
    pace, due = Pace(), dict[str, float]()

    def report(task: str, done: int, total: int) -> None:
        text, now = pace(task, done, total), time.monotonic()
        if now >= due.get(task, 0) or done == total:
            due[task] = now + LOG_INTERVAL
            console.print(f"{task}: {text}")

    return report


@contextmanager
def showing_progress(quiet: bool) -> Iterator[Progress]:
    """Bars on a terminal, plain lines without one, and nothing when quiet."""
    if quiet or not sys.stderr.isatty():
        yield silent if quiet else log_lines()
        return
    pace, tasks = Pace(), dict[str, bars.TaskID]()
    name = bars.TextColumn("{task.description}", markup=False)
    with bars.Progress(name, bars.BarColumn(), "{task.fields[pace]}", console=console) as display:

        def report(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = display.add_task(task, pace="")
            display.update(tasks[task], completed=done, total=total, pace=pace(task, done, total))

        yield report
