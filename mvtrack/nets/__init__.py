"""The joint network and the graph heads."""
