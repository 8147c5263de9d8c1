"""What the foraging runs share."""

from unittest.mock import patch

from riskbook import abc
from tools import record


def other_draws(number):
    """Grow other forests from the same table, as another release of scikit-learn may."""

    def reseeded(function):
        return lambda *given, seed, **options: function(*given, seed=seed + number, **options)

    names = ["model_probabilities", "parameter_draws"]
    return patch.multiple(abc, **{name: reseeded(getattr(abc, name)) for name in names})


MONTE_CARLO = record.MonteCarlo(other_draws)
