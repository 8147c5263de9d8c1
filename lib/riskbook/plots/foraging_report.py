"""The report of `riskbook foraging fit`."""

from importlib.metadata import version

import pandas as pd

from riskbook.abc import Table
from riskbook.foraging.episodes.measures import FEATURES
from riskbook.foraging.game.rules import KINDS, PLANNERS, SIMULATOR_VERSION
from riskbook.foraging.inference.fitting import CLEAR, Fit
from riskbook.foraging.inference.reference import has_choices
from riskbook.plots import abc as charts
from riskbook.plots.page import render

DETAILED = 12  # data sets with a section of their own
PARAMETERS = {
    "beta": "β, cost of a capture",
    "simulations": "K, simulations per decision",
    "tau": "τ, step of heading home",
}
STYLES = {"clear": "good", "uncertain": "doubt", "rejected": "bad", "none": "bad"}


def verdicts(fit: Fit) -> list[tuple[str, str]]:
    """A title and a sentence for each data set."""
    found = []
    for _, check in fit.checks.iterrows():
        title = f"{check['threat']} threat"
        who = f"Participant {check['participant']}, " if "participant" in check else ""
        ranked = _own(fit.models, check).sort_values("probability", ascending=False)
        first, second = (ranked["planner"] + " (" + ranked["probability"].map(_chance) + ")")[:2]
        p = f"p = {check['p_value']:.2g}"
        verdict = {
            "none": f"no planner resembles these episodes ({p}).",
            "rejected": f"{first} comes closest, but it hardly ever plays like this ({p}).",
            "uncertain": f"no planner stands out: {first} leads {second}.",
            "clear": f"{first} is the most probable planner.",
        }[check["verdict"]]
        if check["verdict"] == "uncertain" and ranked["probability"].iloc[0] >= CLEAR:
            verdict = f"{first} leads, but another planner with a much larger β could pass for it."
        estimates = _own(fit.parameters, check)
        for row in estimates[estimates["planner"] == ranked["planner"].iloc[0]].itertuples():
            if row.beyond_prior:
                symbol = PARAMETERS[str(row.parameter)][0]
                verdict += f" Its {symbol} may lie {row.beyond_prior} the range that was searched."
        found.append((who + title if who else title.capitalize(), verdict))
    return found


def report(fit: Fit, table: Table, source: str, seed: int) -> str:
    """One HTML page that stands alone."""
    sections, sentences = [], verdicts(fit)
    prior = {
        name: "{:.3g} to {:.3g}".format(*prior.support())
        for model in table.models
        for name, prior in table.priors(model).items()
    }
    for (_, check), (title, verdict) in zip(
        fit.checks.iterrows(), sentences[:DETAILED], strict=False
    ):
        models, parameters, features, curve = (
            _own(rows, check) for rows in (fit.models, fit.parameters, fit.features, fit.tolerance)
        )
        parameters = parameters.assign(
            prior=parameters["parameter"].map(prior),
            parameter=parameters["parameter"].map(PARAMETERS),
        ).rename(columns={"prior": "range searched", "beyond_prior": "may lie beyond it"})
        models = models.assign(probability=models["probability"].map(_chance))
        inside = features["observed"].between(features["low"], features["high"])
        features = features.assign(
            feature=features["feature"].map(FEATURES), note=inside.map({True: "", False: "outside"})
        )
        sections.append(
            {
                "title": title,
                "verdict": verdict,
                "check": check,
                "style": STYLES[check["verdict"]],
                "models": models.rename(columns={"p_value": "fit, p"}),
                "parameters": parameters,
                "shown": features["planner"].iloc[0],
                "features": features.drop(columns="planner"),
                "curve": charts.tolerance(curve),
            }
        )
    percentages = fit.shares[["share", "low", "high"]].map("{:.0%}".format, na_action="ignore")
    return render(
        "foraging.html",
        source=source,
        seed=seed,
        overview=pd.DataFrame(sentences, columns=["data", "result"]),
        sections=sections,
        shares=fit.shares.assign(**percentages).rename(columns={"left_out": "left out"}),
        differences=fit.differences.assign(parameter=fit.differences["parameter"].map(PARAMETERS)),
        planners={name: KINDS[name].about for name in PLANNERS},
        choices=has_choices(table),
        table=table,
        outdated=table.recipe["version"] != SIMULATOR_VERSION,
        release=version("riskbook"),
    )


def _own(rows: pd.DataFrame, check: pd.Series) -> pd.DataFrame:
    keys = [name for name in ("participant", "threat") if name in check]
    return rows[rows[keys].eq(check[keys]).all(axis=1)].drop(columns=keys)


def _chance(p: float) -> str:
    """The forests cannot vouch for probabilities nearer to 0 or 1 than these."""
    return "over 0.99" if p > 0.99 else "under 0.01" if p < 0.01 else f"{p:.2f}"
