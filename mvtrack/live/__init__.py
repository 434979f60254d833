"""Tracking as the cameras run: the steps of `track` in a sliding window, with IDs that stay once given."""

DEFAULT_DELAY = 0.5  # seconds
