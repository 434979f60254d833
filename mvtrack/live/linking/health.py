"""Whether a link still matches the targets that it should."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp

MEMORY = 4.0  # seconds
FAILING = 0.4  # the share of matches under which a link is in doubt
BENEFIT = 3.0  # matches that it is credited with, so that a few misses prove little


@dataclass
class Health:
    matched: float = 0.0
    tried: float = 0.0
    seconds: float = 0.0

    def add(self, seconds: float, matches: Sequence[bool]) -> None:
        kept, self.seconds = exp(-abs(seconds - self.seconds) / MEMORY), seconds
        self.matched, self.tried = kept * self.matched + sum(matches), kept * self.tried + len(matches)

    @property
    def is_failing(self) -> bool:
        return self.matched + BENEFIT < FAILING * (self.tried + BENEFIT)
