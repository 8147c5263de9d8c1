"""Read a lab's files into one table of balloons."""

from pathlib import Path

import pandas as pd

from .validation import validate


def read(path: str | Path) -> pd.DataFrame:
    """Read a table with one row a balloon."""
    names = {"partid": "participant", "subjID": "participant", "trial": "balloon"}
    names |= {"exploded": "burst", "explosion": "burst"}
    return validate(pd.read_csv(path, sep=None, engine="python").rename(columns=names))
