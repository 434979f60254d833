"""Learning to find targets, from labelled images without identities."""
