"""Matches the boxes of two views' frames through a homography, for the graph associator and for stills."""
