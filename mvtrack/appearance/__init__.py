"""What targets look like, and what that says about who they are."""
