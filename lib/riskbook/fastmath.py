"""Exponentials and logarithms that vectorise.

The C library's versions take one number at a time. Inside compiled code these become polynomials,
good to about 1e-14, that run on a whole vector at once; in plain Python they are NumPy's.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload
from numpy.polynomial import Chebyshev, chebyshev
from scipy.special import erfcx

from riskbook.compiling import FUSED, formula

_INLINED: Any = {**FUSED, "forceinline": True}
_LN2 = math.log(2)
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(11, -1, -1))
_ATANH_SERIES = tuple(2 / k for k in range(19, 0, -2))
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


def _fitted(function: Callable[[np.ndarray], np.ndarray], degree: int) -> np.ndarray:
    """The coefficients, highest first, of a polynomial that follows a function from -1 to 1."""
    return chebyshev.cheb2poly(Chebyshev.interpolate(function, degree).coef)[::-1]


# log(erfcx(z) / t) is smooth in t = 2 / (2 + z), which runs from 0 to 1.
_TAIL_SERIES = tuple(_fitted(lambda u: np.log(erfcx(4 / (u + 1) - 2) * 2 / (u + 1)), 22))
# Its even and odd powers apart, since LLVM would not vectorise a loop over so many terms.
_TAIL_EVEN, _TAIL_ODD = _TAIL_SERIES[::2], _TAIL_SERIES[1::2]
_HALVING_SERIES = tuple(
    (_fitted(lambda u: 2 ** (u / 2), 4) * 2.0 ** np.arange(4, -1, -1)).astype(np.float32)
)
_DOUBLING_SERIES = tuple(_fitted(lambda u: np.log((u + 3) / 2), 7).astype(np.float32))
_ROUNDING = np.float32(3 << 22)


def exp(x: float) -> float:
    """e to the x. Compiled, x is held within ±700."""
    return np.exp(x)


def log(x: float) -> float:
    """Natural logarithm. Compiled, x must be positive."""
    return np.log(x)


@formula
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = coefficients[0]
    for i in range(1, len(coefficients)):
        total = total * x + coefficients[i]
    return total


@formula
def _exp_series(x: float) -> float:
    twos = (x if x > -700.0 else -700.0) * (1 / _LN2)
    whole = np.rint(twos)
    scale = np.int64((np.int32(whole) + 1023) << 52).view(np.float64)
    return _polynomial(_EXP_SERIES, (twos - whole) * _LN2) * scale


@overload(exp, jit_options=_INLINED, strict=False)
def _compiled_exp(x: object) -> Callable[[float], float]:
    return lambda x: _exp_series(x if x < 700.0 else 700.0)


@overload(log, jit_options=_INLINED, strict=False)
def _compiled_log(x: object) -> Callable[[float], float]:
    def series(x: float) -> float:
        bits = np.float64(x).view(np.int64)
        twos = (bits - _ROOT_HALF_BITS) >> 52
        rest = np.int64(bits - (twos << 52)).view(np.float64)
        s = (rest - 1) / (rest + 1)
        return np.int32(twos) * _LN2 + s * _polynomial(_ATANH_SERIES, s * s)

    return series


@formula
def log1p(x: float) -> float:
    """log(1 + x), without losing a tiny x."""
    rounded = 1 + x
    return log(rounded) + (x - (rounded - 1)) / rounded


@formula
def expm1(x: float) -> float:
    """exp(x) - 1, without losing a tiny x."""
    return x * _polynomial(_EXP_SERIES[:-1], x) if abs(x) < 0.3 else exp(x) - 1


@formula
def logistic(x: float) -> float:
    """The probability that has log-odds x."""
    return 1 / (1 + exp(-x))


@formula
def _log_tail(x: float) -> float:
    z = abs(x) * math.sqrt(0.5)
    u = 4 / (2 + z) - 1
    return _polynomial(_TAIL_EVEN, u * u) + u * _polynomial(_TAIL_ODD, u * u) - z * z


@formula
def ndtr(x: float) -> float:
    """The standard normal distribution function."""
    tail = exp(_log_tail(x)) / (2 + abs(x) * math.sqrt(0.5))
    return 1 - tail if x > 0 else tail


@formula
def log_ndtr(x: float) -> float:
    """Its logarithm, far into either tail."""
    return log1p(-ndtr(-x)) if x > 0 else _log_tail(x) - log(2 - x * math.sqrt(0.5))


@formula
def rough_decay(x: np.float32) -> np.float32:
    """exp(-|x|) to 4e-6, in single precision, which fits twice as many numbers in a vector."""
    size = abs(x) if abs(x) < np.float32(40) else np.float32(40)
    twos = size * np.float32(-1 / _LN2)
    rounded = np.float32(twos + _ROUNDING)  # its lowest bits now hold the nearest whole number
    part = np.float32(_polynomial(_HALVING_SERIES, twos - (rounded - _ROUNDING)))
    return np.int32(part.view(np.int32) + (rounded.view(np.int32) << 23)).view(np.float32)


@formula
def rough_log(x: np.float32) -> np.float32:
    """log(x) to 1e-6, in single precision, for x of 1 or more."""
    bits = np.float32(x).view(np.int32)
    rest = np.int32(bits & 0x7FFFFF | 0x40000000).view(np.float32)  # from 2 to 4
    twos = np.float32(np.int32((bits >> 23) - 127))
    return twos * np.float32(_LN2) + _polynomial(_DOUBLING_SERIES, rest - np.float32(3))
