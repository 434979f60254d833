"""The user's areas and lines: where targets count, and who visits or crosses."""
