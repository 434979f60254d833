"""A long clip, linked a window of time after another, so that the memory does not grow with its length."""
