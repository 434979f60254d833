"""Stage 3: from all views' tracklets to their cameras and clocks.

`fixed/` links fixed cameras by their real poses, on `Traces` in metres. `moving/` links the others by a map
that drifts, on `Trajectories` in target sizes. `from_identities` adds what only identities can tell.
"""
