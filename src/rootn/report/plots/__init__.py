"""A module a figure, each with `draw(result, ax)`."""
