"""Learning to find and describe targets, from views whose boxes have identities."""
