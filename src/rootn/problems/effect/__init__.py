"""One coefficient among many controls."""
