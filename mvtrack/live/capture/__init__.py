"""Plays streams and files to a session: as their frames come, or in order with nothing dropped."""
