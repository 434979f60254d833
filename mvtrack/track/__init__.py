"""From one view's pixels to its tracklets."""
