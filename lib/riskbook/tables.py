"""Tables as people save them."""

import pandas as pd


def numbers(values: pd.Series) -> pd.Series:
    """Cells as floats, NaN where a cell is not a number."""
    if values.dtype.kind in "biuf":
        return values.astype(float)
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    found = pd.to_numeric(pd.Series(distinct).astype("str"), errors="coerce")
    return pd.Series(found.to_numpy(float)[codes], index=values.index)
