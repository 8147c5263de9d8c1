"""Covariate formulas such as `age + sex`: the columns that they name, and their predictors."""

import keyword
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskbook.errors import InputError

MAX_COLUMNS = 30
_NAME = r"[^\W\d][\w.]*"
_TOKEN = re.compile(
    rf"""`[^`]+`|Q\(["'][^"']+["']\)|"[^"]*"|'[^']*'|\d[\w.]*|{_NAME}(?:\s*(?:\(|=(?!=)))?|."""
)
_HYPHENATED = re.compile(rf"{_NAME}(?:-\w[\w.]*)+")
_CODINGS = ("Treatment", "Sum", "Helmert", "Diff", "Poly")


@dataclass(frozen=True)
class Contrast:
    """An effect: the step from one set of a formula's predictors to another, in `units`."""

    start: pd.Series
    end: pd.Series
    units: float = 1.0


def _parse(text: str) -> tuple[str, dict[str, str]]:
    """The formula with an alias for each column, and the columns by alias.

    formulaic would take `bis.total` for an attribute, `age-group` for a subtraction and a column
    called `scale` for its own function, and it does not list the arguments of `scale(age)`.
    """
    aliases: dict[str, str] = {}
    source, written, depth, at = text.strip().removeprefix("~"), "", 0, 0
    while found := (not depth and _HYPHENATED.match(source, at)) or _TOKEN.match(source, at):
        token, at = found[0], found.end()
        depth += (token[-1] in "({") - (token in ")}")
        quoted = re.fullmatch(r"`(.+)`|Q\(.(.+).\)", token)
        python = (
            token.startswith(("np.", "contr.")) or token in _CODINGS or keyword.iskeyword(token)
        )
        if quoted or (re.fullmatch(r"[^\W\d][\w.-]*", token) and not (depth and python)):
            name = (quoted[1] or quoted[2]) if quoted else token
            token = aliases.setdefault(name, f"_{len(aliases)}_")
        written += token
    return written, {alias: name for name, alias in aliases.items()}


def _unusable(text: str, reason: str) -> InputError:
    return InputError(
        f"The formula `{text}` cannot be used: {reason}. Write it as `age + sex` or `log(age)`, "
        "with backticks round a name that has spaces."
    )


def variables(text: str) -> list[str]:
    """The columns that a formula names. What is not a formula is refused."""
    from formulaic import Formula, SimpleFormula
    from formulaic.errors import FormulaicError

    written, columns = _parse(text)
    try:
        formula = Formula(written)
    except FormulaicError, SyntaxError:
        raise _unusable(text, "it is not a formula") from None
    if not isinstance(formula, SimpleFormula):
        raise _unusable(text, "give only the right-hand side")
    for alias, name in columns.items():
        if alias not in str(formula):
            raise _unusable(text, f"a minus removes a term, so `{name}` would be ignored")
    if not columns:
        raise _unusable(text, "it names no column")
    return list(columns.values())


def predictors(text: str, people: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Contrast]]:
    """A formula's centred columns for a table with one row a person, and its effects by name."""
    from formulaic import model_matrix
    from formulaic.errors import FormulaicError

    written, columns = _parse(text)

    def named(aliased: str) -> str:
        return re.sub(r"(?<!\w)_\d+_(?!\w)", lambda found: columns.get(found[0], found[0]), aliased)

    aliased = pd.DataFrame({alias: people[name] for alias, name in columns.items()})
    try:
        with np.errstate(all="ignore"):
            made = model_matrix(f"{written} + 1", aliased, context={})
    except (FormulaicError, TypeError, ValueError) as error:
        raise _unusable(text, named(str(error)).splitlines()[0].rstrip(".")) from error
    spec, matrix = made.model_spec, pd.DataFrame(made, dtype=float).rename(columns=named)
    if len(matrix) < len(people) or not np.isfinite(matrix.to_numpy()).all():
        raise InputError(f"The formula `{text}` gives no finite value for some participants.")
    if matrix.shape[1] > MAX_COLUMNS:
        raise InputError(
            f"The formula `{text}` makes {matrix.shape[1]} columns, past the limit of "
            f"{MAX_COLUMNS}. If a covariate is a number, check that every value of it is one."
        )
    centre, contrasts = matrix.mean(), {}
    for term, places in spec.term_indices.items():
        own = matrix.columns[places]
        if term.degree and own.empty:
            raise InputError(f"`{named(str(term))}` is the same for everyone. Remove it.")
        if term.degree > 1:
            # With its parts taken out of an interaction, they stay average effects, rather than
            # effects at an age of 0.
            parts = [t for t in spec.terms if not t.degree or set(t.factors) < set(term.factors)]
            lower = matrix.iloc[:, [place for t in parts for place in spec.term_indices[t]]]
            matrix[own] -= lower.to_numpy() @ np.linalg.lstsq(lower, matrix[own])[0]
        if term.degree == 1 and (state := spec.factor_contrasts.get(term.factors[0])):
            coding = np.asarray(state.get_coding_matrix(reduced_rank=True), float)
            rows = pd.DataFrame(coding, list(map(str, state.levels)), own) - centre[own]
            base = rows.index[np.argmax(~coding.any(axis=1))]  # the first, unless one was chosen
            label = named(re.sub(r"^C\((_\d+_)[,)].*", r"\1", str(term)))
            for level in rows.index.drop(base):
                contrasts[f"{label}: {level} − {base}"] = Contrast(rows.loc[base], rows.loc[level])
            continue
        for name in own if term.degree else ():
            step = pd.Series({name: matrix[name].std(ddof=0)})
            label = re.sub(r"\[T\.(.*?)\]", r" (\1)", name.replace(":", " × "))
            contrasts[label] = Contrast(-step / 2, step / 2, step[name])
            if term.degree == 1 and matrix[name].nunique() == 2:
                low, high = matrix[[name]].min(), matrix[[name]].max()
                ends = (low - centre[name], high - centre[name])
                contrasts[label] = Contrast(*ends, (high - low)[name])
    return (matrix - matrix.mean()).drop(columns="Intercept"), contrasts
