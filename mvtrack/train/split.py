"""Which moments or images are trained on, and which are validated on."""

import math
from typing import TypeVar

HELD_OUT = 20  # with nothing else to validate on, one in so many is set aside
MAX_HELD_OUT = 60

T = TypeVar("T")


def split(examples: list[T], checks: list[T]) -> tuple[list[T], list[T]]:
    """The examples to train on, and those to validate on: of `checks`, or else set aside from the rest."""
    if checks:
        return examples, checks[:: math.ceil(len(checks) / MAX_HELD_OUT)]
    every = max(HELD_OUT, math.ceil(len(examples) / MAX_HELD_OUT))
    rest = [example for index, example in enumerate(examples, 1) if index % every]
    return rest, examples[every - 1 :: every] or examples
