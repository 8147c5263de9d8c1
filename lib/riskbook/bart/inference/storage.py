"""Fits on disk: netCDF, as ArviZ writes it, with a format version."""

from os import PathLike
from pathlib import Path

import xarray as xr

from riskbook.errors import InputError
from riskbook.files import output_file

FORMAT_VERSION = 1


def save(fit: xr.DataTree, path: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Write a fit, with the data it was fitted to. The file appears whole or not at all."""
    if not isinstance(fit, xr.DataTree) or "model" not in fit.attrs:
        raise InputError("Give bart.save a result of bart.fit, then a path.")
    with output_file(Path(path), overwrite) as scratch:
        write_netcdf(fit, scratch)


def write_netcdf(fit: xr.DataTree, path: Path) -> None:
    """The writing itself, for a path that is already a scratch one."""
    stored = fit.copy()
    stored.attrs["format_version"] = FORMAT_VERSION
    packed = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
    encoding = {
        node.path: {n: packed for n, v in node.data_vars.items() if v.ndim and v.dtype.kind == "i"}
        for node in stored.subtree
    }
    # HDF5 cannot recover from a full disk, so it writes to memory and Python to the file.
    with stored.to_netcdf(engine="h5netcdf", encoding=encoding) as content, path.open("wb") as file:
        file.write(content)


def load(path: str | PathLike[str]) -> xr.DataTree:
    """Read a fit from its file, or from a model's folder of results."""
    path = Path(path) / "posterior.nc" if Path(path).is_dir() else Path(path)
    if not path.is_file():
        raise InputError(f"There is no saved fit at {path}.")
    try:
        with xr.open_datatree(path, engine="h5netcdf") as stored:
            fit = stored.load()
    except OSError, ValueError, KeyError:
        raise InputError(f"{path} is not a saved fit, or is damaged.") from None
    version = fit.attrs.get("format_version")
    if version is None or "model" not in fit.attrs:
        raise InputError(f"{path} was not written by bart.save or `riskbook bart fit`.")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, from a newer riskbook. Upgrade to read it.")
    return fit
