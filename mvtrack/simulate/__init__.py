"""Made-up input for tests and benchmarks: detections with misses, and rendered scenes with exact truth."""
