"""The Balloon Analogue Risk Task: data, models, fits and their analysis."""

import lazy_loader

# The names in __init__.pyi load on first use, so reading a file never waits for PyMC.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
