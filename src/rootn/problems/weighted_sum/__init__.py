"""A weighted sum of bounded, noisy values."""
