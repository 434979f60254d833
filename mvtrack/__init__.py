"""One ID for every person and vehicle across synchronized videos."""

__version__ = "0.1.0"
