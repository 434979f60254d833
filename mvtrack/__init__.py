"""One ID for every person and vehicle across the videos of several cameras."""

__version__ = "0.1.0"
