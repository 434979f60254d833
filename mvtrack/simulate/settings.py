"""What a user can choose about the damage that `simulate-dropout` does."""

from dataclasses import dataclass

from mvtrack.errors import InputError, require_within

MODES = ("random", "burst", "view")
MAX_FALSE_BOXES = 5.0
MAX_BURST = 3600.0  # seconds


@dataclass(frozen=True)
class Damage:
    rates: tuple[float, ...] = (0.0, 0.1, 0.2, 0.3, 0.4)  # the shares that are dropped, one run each
    mode: str = "random"  # single boxes, a target for a `burst`, or a stretch of the `dark_view`
    burst: float = 1.0  # seconds
    dark_view: str | None = None  # the last view by name, if none is named
    false_boxes: float = 0.0  # added for each box
    jitter: float = 0.0  # the deviation of each edge, as a share of the box's size
    seed: int = 0

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise InputError(f"--mode {self.mode}: choose from {', '.join(MODES)}")
        if not self.rates or len({f"{rate:g}" for rate in self.rates}) < len(self.rates):
            raise InputError("--rates: give each rate once, as in 0,0.2,0.4")
        for rate in self.rates:
            require_within("--rates", rate, 0, 1)
        require_within("--burst", self.burst, 0, MAX_BURST)
        require_within("--false-boxes", self.false_boxes, 0, MAX_FALSE_BOXES)
        require_within("--jitter", self.jitter, 0, 1)
