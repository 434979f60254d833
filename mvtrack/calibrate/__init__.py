"""Step 3: from all views' tracklets to their cameras and clocks."""
