"""Cameras that move: linked by a map that drifts through time, and given poses afterwards."""
