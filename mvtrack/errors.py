"""The error that a user can fix."""


class InputError(Exception):
    """Bad input. The message names the file, the line or the remedy, and the command exits with 2."""


def require_within(option: str, value: float | None, low: float, high: float) -> None:
    """Refuses NaN too. `None` stands for an option that was not given."""
    if value is not None and not low <= value <= high:
        raise InputError(f"{option} {str(value).removesuffix('.0')}: give from {low:.15g} to {high:.15g}")
