"""Many noisy values, most of them near zero."""
