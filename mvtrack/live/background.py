"""Work on a thread that does not keep the process from ending, as an executor's would."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import Generic, TypeVar

from mvtrack.errors import InputError

logger = logging.getLogger(__name__)

Answer = TypeVar("Answer")


def in_background(work: Callable[[], Answer]) -> Future[Answer]:
    future: Future[Answer] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


class BackgroundJob(Generic[Answer]):
    """Work that is done now and again. In the `background` no step waits for it, and so no run repeats."""

    def __init__(self, name: str, background: bool) -> None:
        self.name, self.background = name, background
        self._future: Future[Answer] | None = None

    @property
    def is_running(self) -> bool:
        return self._future is not None

    def start(self, work: Callable[[], Answer]) -> None:
        self._future = in_background(work)

    def take(self) -> Answer | None:
        """The answer, once. Only a user's mistake ends the run, since the cameras go on."""
        if not self._future or (self.background and not self._future.done()):
            return None
        future, self._future = self._future, None
        if (error := future.exception()) and not isinstance(error, InputError):
            logger.warning(f"{self.name} failed, and will be tried again: {error!r}")
            return None
        return future.result()
