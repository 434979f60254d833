"""The layouts and label formats of data sets and labelling tools."""
