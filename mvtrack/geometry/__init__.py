"""Cameras, the ground and the maps between them. Estimating them is `calibrate`'s job."""
