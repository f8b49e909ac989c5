"""A slope in many tiny groups."""
