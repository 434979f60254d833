"""Frames and their times, from videos, image folders and arrays."""
