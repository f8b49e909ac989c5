"""Intervals that hold for one number when the nuisance is huge."""

import lazy_loader

# The public names are listed in __init__.pyi and load on first use, so importing is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
