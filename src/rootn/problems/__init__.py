"""A folder a problem: its call, its methods, its worlds and its audit direction."""
