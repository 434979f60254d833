"""Steps 3 and 4 as the cameras run: which views share a ground, and who is who."""
