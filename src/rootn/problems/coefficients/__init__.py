"""An interval and a p-value for every column of a regression."""
