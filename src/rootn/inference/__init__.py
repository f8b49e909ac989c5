"""Variances, degrees of freedom, intervals and chain diagnostics."""
