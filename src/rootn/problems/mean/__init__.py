"""A population mean or total from a sample drawn with unequal probabilities."""
