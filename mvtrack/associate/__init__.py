"""Stage 4: from tracklets and cameras to identities."""
