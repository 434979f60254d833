"""Stage 1: from each view's frames to its boxes and their descriptors."""
