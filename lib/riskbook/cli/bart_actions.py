"""What the `riskbook bart` commands do."""

import json
import secrets
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from riskbook import bart
from riskbook.cli.bart import DEFAULT_MODELS
from riskbook.cli.bart_input import read
from riskbook.errors import InputError
from riskbook.files import output_file, output_in_parts
from riskbook.tables import csv_text, write_csv

if TYPE_CHECKING:
    import xarray as xr

MAX_GROUPS = 20  # every pair of groups is reported
_NEEDS = {
    "risk": "the true chance that a pump bursts the balloon. Give --risk P",
    "capacity": "the most pumps that a balloon can take. Give --capacity N",
}


def summary(given: Namespace) -> None:
    sys.stdout.write(csv_text(bart.summary(read(given), given.within)))


def simulate(given: Namespace) -> None:
    from riskbook.bart.model.catalogue import as_model

    if given.out.suffix.lower() in (".xlsx", ".xls"):
        raise InputError(f"Simulated data is written as CSV: name it {given.out.stem}.csv.")
    with output_file(given.out, given.overwrite) as scratch:
        as_model(given.model).check_names(dict(given.set))
        seed = _seed(given)
        task = {"seed": seed, "capacity": given.capacity, "risk": given.risk} | dict(given.set)
        write_csv(bart.simulate(given.model, given.participants, given.balloons, **task), scratch)
    _say(f"Wrote {given.out} (simulated, seed {seed}).")


def fit(given: Namespace) -> int:
    from riskbook.bart.analysis.findings import Findings
    from riskbook.bart.inference.formulas import variables
    from riskbook.bart.model.catalogue import as_model
    from riskbook.plots import bart_report, renderer

    names = list(dict.fromkeys(given.model or DEFAULT_MODELS))
    formulas = [_covariate(text) for text in given.covariate]
    used = sorted({name for _, formula in formulas for name in variables(formula)})
    data = read(given, by=given.by, covariates=used, measures=given.correlate, quiet=True)
    _say("\n".join(data.attrs["private_notes"]))
    notes = data.attrs["notes"]
    if given.risk:
        data["risk"] = given.risk
    if given.capacity and given.capacity < (most := data["pumps"].max()):
        raise InputError(f"--capacity is {given.capacity}, but a balloon took {most} pumps.")
    uniform_up_to = given.capacity
    if given.capacity and any("capacity" in as_model(name).learner.needs for name in names):
        # The model had to be told a size, which says nothing of how the balloons burst.
        data["capacity"], uniform_up_to = given.capacity, None
    designs, findings = _designs(given, names, formulas, data), list[Findings]()
    sampling = {n: getattr(given, n) for n in ("draws", "chains", "max_rounds", "cores")}
    sampling = {name: value for name, value in sampling.items() if value}
    sampling |= {"seed": _seed(given), "progress": sys.stderr.isatty()}
    with (
        output_in_parts(given.out, bart_report.file_names(names), given.overwrite) as part,
        warnings.catch_warnings(action="ignore", category=bart.ConvergenceWarning),
    ):
        for name, design in designs.items():
            _say(f"Fitting {name} ...")
            result = bart.fit(data, name, correlated=given.correlated, **design, **sampling)
            found = Findings(name, bart_report.annotated(result, notes, uniform_up_to))
            bart_report.save_posterior(part, name, found.fit)
            if not findings:
                renderer.warm_up()  # not before, since saving a large fit takes the most memory
            bart_report.save_tables(part, found)
            for kind, analyse in _further(given, design).items():
                _say(f"Fitting {name} again, for the {kind} ...")
                table = analyse(data, name, **sampling)
                setattr(found, kind, table)
                found.fit = bart_report.annotated(found.fit, tables={kind: table})
                bart_report.save_posterior(part, name, found.fit)
                bart_report.save_tables(part, found, [[kind]])
            findings.append(found)
        _say("Writing the report ...")
        bart_report.save_report(part, findings)
    return _finish({found.name: found.fit for found in findings}, given.out / "report.html")


def _further(given: Namespace, design: dict[str, Any]) -> dict[str, Callable[..., pd.DataFrame]]:
    """The analyses that were asked for, and need fits of their own."""
    shared = {name: design[name] for name in ("by", "within", "priors")}
    further: dict[str, Callable[..., pd.DataFrame]] = {}
    if given.retest:
        further["retest"] = partial(bart.retest, **shared)
    if given.correlate:
        further["correlations"] = partial(bart.correlations, variables=given.correlate, **shared)
    return further


def report(given: Namespace) -> int:
    fits: dict[str, xr.DataTree] = {}
    for path in given.fits:
        for file in sorted(path.glob("*/posterior.nc")) or [path]:
            saved = bart.load(file)
            name = base = saved.attrs["model"]
            while name in fits:  # the same model twice, as with and without groups
                name = f"{base}-{len(fits) + 1}" if name == base else f"{name}b"
            fits[name] = saved

    from riskbook.plots import bart_report

    options = {"capacity": given.capacity, "overwrite": given.overwrite}
    return _finish(fits, bart_report.write_results(fits, given.out, **options))


def _covariate(text: str) -> tuple[str | None, str]:
    """The parameter, or None for all of them, and the formula."""
    name, equals, formula = text.partition("=")
    return (name.strip(), formula) if equals and name.strip().isidentifier() else (None, text)


def _designs(
    given: Namespace, names: list[str], formulas: list[tuple[str | None, str]], data: pd.DataFrame
) -> dict[str, dict[str, Any]]:
    """Each model's arguments to `bart.fit`. A fault here must not wait for an earlier model."""
    from riskbook.bart.analysis.correlation import measured, retest_design
    from riskbook.bart.inference.design import lay_out
    from riskbook.bart.model.catalogue import as_model

    models = [as_model(name) for name in names]
    known = list(dict.fromkeys(name for model in models for name in model.names))
    for name in [*dict(formulas), *dict(given.prior), *given.varying]:
        if name and name not in known:
            raise InputError(f"There is no parameter `{name}`. Choose from {', '.join(known)}.")
    for model in models:
        for need in set(model.learner.needs) - set(data):
            raise InputError(f"{model.name} needs {_NEEDS[need]}, or a `{need}` column.")
    if given.retest and not given.within:
        raise InputError("--retest needs the column that tells the sessions apart, as --within.")
    if given.by and (groups := data[given.by].nunique()) > MAX_GROUPS:
        raise InputError(
            f"`{given.by}` makes {groups:,} groups, past the limit of {MAX_GROUPS}. "
            f"If it is a number, use --covariate {given.by}."
        )
    settings = {}
    for model in models:
        terms = {p: " + ".join(f for on, f in formulas if on in (None, p)) for p in model.names}
        varying = [name for name in given.varying if name in model.names]
        if given.varying and not varying:
            raise InputError(f"--varying names none of {model.name}'s: {', '.join(model.names)}.")
        design: dict[str, Any] = {
            "by": given.by,
            "within": given.within,
            "varying": varying or None,
            "covariates": {p: formula for p, formula in terms.items() if formula} or None,
            "priors": {p: bart.Prior(*prior) for p, prior in given.prior if p in model.names},
        }
        lay_out(data, model, **design)
        shared = {name: design[name] for name in ("by", "within", "priors")}
        if given.retest:
            retest_design(data, model, **shared)
        for name in given.correlate:
            measured(data, model, name, None, **shared)
        settings[model.name] = design
    return settings


def _seed(given: Namespace) -> int:
    return secrets.randbelow(10**9) if given.seed is None else given.seed


def _finish(fits: dict[str, xr.DataTree], page: Path) -> int:
    converged = True
    for name, result in fits.items():
        verdict = bart.convergence(result)
        _say(f"{name}: {verdict.message}")
        converged &= verdict.converged
        for kind in ("retest", "correlations"):
            if kind in result.attrs and not all(json.loads(result.attrs[kind])["converged"]):
                _say(f"{name}: a fit for the {kind} has not converged.")
                converged = False
    _say(f"Open {page}")
    return 0 if converged else 3


def _say(text: str) -> None:
    print(text, file=sys.stderr)
