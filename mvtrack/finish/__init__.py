"""Stage 5: from identities to filled boxes and paths on the ground."""
