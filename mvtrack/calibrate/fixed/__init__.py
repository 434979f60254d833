"""Fixed cameras: linked as real cameras, by a turn and a shift of their grounds."""
