"""Stage 2: from each view's boxes to short, pure tracklets."""
