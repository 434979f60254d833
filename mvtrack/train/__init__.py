"""Training: labelled footage, batches, the losses and the loop."""
