"""How long work tells its caller where it stands."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a task's name, the units done and the units in all."""


def silent(task: str, done: int, total: int) -> None:
    """The progress of a caller that does not want any."""
