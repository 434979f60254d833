"""The networks that `train` fits: the detector, the joint network and the graph heads, and their files."""
