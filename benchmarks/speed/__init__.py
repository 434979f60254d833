"""Speed and memory beside the peers': `python -m benchmarks.speed`. docs/benchmarks.md gives the method."""
