"""The error that a user can fix."""

import re

URL = re.compile(r"(?i)\b[a-z][a-z\d+]{1,15}:[/\\]\S+")  # a Path has dropped one of the two slashes
PASSWORD = re.compile(r"^([^:]+:[/\\]+[^/:]*:).+(?=@)")
SECRET = re.compile(r"(?i)((?:pass(?:word|wd|phrase)?|pwd|loginpas|token|secret|signature|key|auth)=)[^&]+")


class InputError(Exception):
    """Bad input. The message names the file, the line or the remedy, and the command exits with 2."""

    def __init__(self, message: str) -> None:
        super().__init__(hide_passwords(message))


def hide_passwords(text: str) -> str:
    """Cameras' URLs carry them before an @, or as a parameter."""
    return URL.sub(lambda url: SECRET.sub(r"\1***", PASSWORD.sub(r"\1***", url[0])), text)


def require_within(option: str, value: float | None, low: float, high: float) -> None:
    """Refuses NaN too. `None` stands for an option that was not given."""
    if value is not None and not low <= value <= high:
        raise InputError(f"{option} {str(value).removesuffix('.0')}: give from {low:.15g} to {high:.15g}")
