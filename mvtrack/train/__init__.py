"""Training: the loop and its parts. `scenes` and `images` make its job from the two kinds of labels."""
