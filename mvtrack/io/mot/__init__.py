"""Boxes in MOT files and arrays."""
