"""Step 5 within the delay: steadier boxes, and those that a view skipped or missed."""
