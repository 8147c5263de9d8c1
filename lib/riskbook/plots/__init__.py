"""Altair charts. Importing this turns on the book's theme, and SVG output that needs no network."""

import lazy_loader

from riskbook.plots.theme import COLOURS, GREY, INK, PALETTE, colour, svg

__getattr__, _, _ = lazy_loader.attach(__name__, submodules=["abc", "bart", "foraging", "sliders"])
__all__ = ["COLOURS", "GREY", "INK", "PALETTE", "colour", "svg"]
