"""What a fitted model makes of each balloon and each pump, for figures and fMRI regressors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from riskbook.bart.analysis.estimates import ESTIMATE, describe
from riskbook.bart.inference.results import fitted_data, fitted_model, session_draws
from riskbook.bart.model.models import Model
from riskbook.bart.model.sessions import Sessions, arrange
from riskbook.bart.model.tracing import balloon_traces
from riskbook.tables import numbers

DRAWS = 256
_CARRIED = ["participant", "condition", "run", "balloon", "colour", "onset", "outcome_onset"]


@dataclass(frozen=True)
class Traces:
    """A fit's balloons, followed through evenly spaced draws."""

    fit: xr.DataTree
    model: Model
    sessions: Sessions
    values: np.ndarray  # [draw, session, parameter]
    quantities: np.ndarray  # belief, target and intended pumps, as [quantity, draw, row]

    @classmethod
    def of(cls, fit: xr.DataTree, model: Model | None = None, draws: int = DRAWS) -> Traces:
        model, size = fitted_model(fit, model), fit["posterior"].sizes
        sessions = arrange(fitted_data(fit), model, fit.attrs["within"] or None)
        kept = slice(None, None, -(-size["chain"] * size["draw"] // draws))
        values = np.concatenate(session_draws(fit, model, sessions, kept))
        found = np.empty((3, len(values), len(sessions.data)), np.float32)
        for at in range(0, len(values), 32):
            part = balloon_traces(model, sessions, values[at : at + 32])
            found[:, at : at + 32] = part.transpose(2, 0, 1)
        return cls(fit, model, sessions, values, found)

    def intended_draws(self) -> pd.DataFrame:
        """Each session's mean intended pumps: a row a session, and a column a draw."""
        # Past the most pumps that anyone chose, a model only extrapolates, often to thousands.
        most = np.nanmax(self.sessions.data.filter(["pumps", "target"]))
        order, first = self.sessions.order, self.sessions.balloons.first
        own = (np.minimum(draw[order], most, dtype=float) for draw in self.quantities[2])
        means = np.array([np.add.reduceat(draw, first[:-1]) for draw in own]) / np.diff(first)
        keys = self.sessions.keys.astype("str")
        return pd.DataFrame(
            means.T, pd.MultiIndex.from_frame(keys, names=_CARRIED[: keys.shape[1]])
        )

    def intended_pumps(self) -> pd.DataFrame:
        draws = self.intended_draws()
        table = describe(xr.DataArray(draws.to_numpy()[None], dims=["chain", "session", "draw"]))
        return table[ESTIMATE].set_axis(draws.index).reset_index()

    def labels(self) -> pd.DataFrame:
        data, within = self.sessions.data, self.fit.attrs["within"]
        return (data.assign(condition=data[within]) if within else data).filter(_CARRIED)

    def balloons(self) -> pd.DataFrame:
        data, (belief, target, intended) = self.sessions.data, self.quantities
        pumps, burst = data["pumps"].to_numpy(np.float32), data["burst"].to_numpy(np.float32)
        belief = belief.clip(1e-30, 1 - 1e-7)  # single precision can round it to 0 or 1
        log_burst, log_safe = np.log(belief).mean(axis=0), np.log1p(-belief).mean(axis=0)
        pointwise = (
            self.fit["log_likelihood"].dataset["pumps"].mean(["chain", "draw"], skipna=False)
        )
        table = self.labels().assign(
            pumps=data["pumps"],
            burst=data["burst"],
            belief=belief.mean(axis=0),
            target=np.median(target, axis=0),
            intended=np.median(intended, axis=0),
            prediction_error=burst - pumps * belief.mean(axis=0),
            surprise=-burst * log_burst - (pumps - burst) * log_safe,
            log_likelihood=pointwise.to_series(),
        )
        table = table.iloc[self.sessions.order].replace(np.inf, np.nan)
        learned = table[["belief", "intended"]].groupby(self.sessions.tracks).diff(-1)
        return table.join(0 - learned.add_suffix("_update")).reset_index(drop=True)

    def pumps(self) -> pd.DataFrame:
        data, order = self.sessions.data, self.sessions.order
        counts = (data["pumps"] + 1 - data["burst"]).to_numpy()[order]
        rows = order.repeat(counts)
        pump = np.arange(len(rows)) - (counts.cumsum() - counts).repeat(counts) + 1
        made, last = pump <= data["pumps"].to_numpy()[rows], np.r_[rows[1:] != rows[:-1], True]
        chance, log_chance = np.zeros((2, len(rows)))
        step = int(np.clip(2e7 // (len(data) * counts.max()), 1, 32))  # bounds the memory
        for at in range(0, len(self.values), step):
            found = balloon_traces(
                self.model, self.sessions, self.values[at : at + step], counts.max()
            )
            own = found[:, rows, pump + 2]
            chance += own.sum(axis=0) / len(self.values)
            log_chance += np.log(np.where(made, own, 1 - own).clip(1e-300)).sum(0) / len(
                self.values
            )
        table = self.labels().drop(columns=["onset", "outcome_onset"], errors="ignore").iloc[rows]
        if "choice_onsets" in data:
            times = data["choice_onsets"].fillna("").str.split().to_numpy()[order]
            # A balloon that lacks some of its times gets none, rather than the wrong ones.
            listed = [
                own if len(own) == n else [""] * n for own, n in zip(times, counts, strict=True)
            ]
            table["onset"] = numbers(pd.Series(np.concatenate(listed))).to_numpy()
        belief, burst = self.quantities[0].mean(axis=0)[rows], made & last
        free = pump > (data["forced"].to_numpy()[rows] if "forced" in data else 0)
        return table.reset_index(drop=True).assign(
            pump=pump,
            pumped=made.astype(int),
            burst=burst.astype(int),
            chance=np.where(free, chance, 1),
            belief=belief,
            prediction_error=np.where(made, burst - belief, np.nan),
            log_likelihood=np.where(free, log_chance, 0),
        )


def balloon_estimates(
    fit: xr.DataTree, *, model: Model | None = None, draws: int = DRAWS
) -> pd.DataFrame:
    """One row a balloon, in the order played, with the input's run and onsets if it had them.

    Before the balloon: `belief` is the believed chance that one pump bursts it, `target` the pump
    at which the choice is even, and `intended` the pumps that would be made if it held. After it:
    `prediction_error` is the burst (1 or 0) less `pumps` × `belief`, and `surprise` is minus the
    log of the believed chance of what the balloon did. `log_likelihood` is that of the person's
    choices. `belief_update` and `intended_update` are the changes to the next balloon.

    Values are means over `draws` evenly spaced draws, except that `target` and `intended`, which
    have long tails, are medians. A model without a belief leaves blank what depends on one.

    >>> bart.balloon_estimates(fit)[["participant", "run", "outcome_onset", "prediction_error"]]
    """
    return Traces.of(fit, model, draws).balloons()


def pump_estimates(
    fit: xr.DataTree, *, model: Model | None = None, draws: int = DRAWS
) -> pd.DataFrame:
    """One row a decision: each pump, and each cash-out (`pumped` is 0), with its `onset` if known.

    `chance` is the model's chance of making that `pump`, and `prediction_error` is `burst` less
    `belief`. A balloon's errors add up to its own, and so does `log_likelihood`, unless the number
    of pumps was typed.

    >>> bart.pump_estimates(fit).query("pumped == 1")[["run", "onset", "prediction_error"]]
    """
    return Traces.of(fit, model, draws).pumps()


def intended_pumps(fit: xr.DataTree, *, model: Model | None = None) -> pd.DataFrame:
    """The pumps that each participant typically intends, in each condition, with 95% intervals.

    This is the mean over their balloons of the pumps that they would make if nothing burst, up to
    the most that anyone chose. It is well measured even when single parameters lie on a ridge.

    >>> bart.intended_pumps(fit).merge(bart.summary(data))
    """
    return Traces.of(fit, model).intended_pumps()
