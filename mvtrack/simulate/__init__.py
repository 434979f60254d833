"""Detection dropout and rendered scenes."""
