"""The error that a user can fix."""


class InputError(Exception):
    """Bad input. The message names the file, the line or the remedy, and the command exits with 2."""
