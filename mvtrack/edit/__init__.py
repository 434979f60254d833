"""The user's corrections to a finished run."""
