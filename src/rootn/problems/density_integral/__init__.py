"""The integral of a power of a density."""
