"""A procedure under test: a rootn method, or any callable on the problem's arrays."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rootn.arrays import Seed
from rootn.errors import InputError
from rootn.inference.intervals import t_quantile
from rootn.problems.method import Checked, Method, problem_of
from rootn.result import Estimate

ProcedureLike: TypeAlias = str | Method[Any] | Callable[..., Any]
Data: TypeAlias = Checked | tuple[Any, ...]

FEWEST_DRAWS = 20
_ANSWERS = "an Estimate, a (low, high) tuple or an array of posterior draws"


class Answer(NamedTuple):
    """What is kept of a fit."""

    estimate: float
    stderr: float
    low: float
    high: float


class Procedure:
    """One way to call a method's name, a method object or a callable.

    A method runs straight on the checked data. A callable gets copies of the arrays, and those of
    the data's keywords, `level` and `rng` that its signature names.
    """

    def __init__(
        self, procedure: ProcedureLike, level: float = 0.95, errors: str = "robust"
    ) -> None:
        self.is_method = isinstance(procedure, str | Method)
        if isinstance(procedure, type) and issubclass(procedure, Method):
            raise InputError(f"Pass a method object, {procedure.__name__}(), not its class.")
        if not (self.is_method or callable(procedure)):
            raise InputError(
                f"A procedure is a method or a function that returns {_ANSWERS}, "
                f"not {type(procedure).__name__}."
            )
        self.given: Any = procedure
        self.level = level
        self.errors = errors
        self.name = name_of(procedure)
        self._quantile = t_quantile(level)
        self._positions = {} if self.is_method else _keyword_positions(self.given)

    def check(self, data: Data) -> None:
        """Refuse a method that these data's problem does not have."""
        if not self.is_method:
            return
        if not isinstance(data, Checked):
            raise InputError(
                f"Method {self.name!r} needs a world from rootn.worlds. For plain arrays pass a "
                f"function, such as functools.partial(rootn.effect, method={self.name!r})."
            )
        problem_of(data).method(self.given)

    def fit(self, data: Data, rng: Seed | list[int] = 0) -> Any:
        """Whatever the procedure returns on these data."""
        if self.is_method:
            assert isinstance(data, Checked)
            generator = np.random.default_rng(rng)
            return problem_of(data).solve(data, self.given, self.level, self.errors, generator)
        arrays, offered = (data, {}) if isinstance(data, tuple) else (data.arrays, data.keywords)
        keywords = {}
        for name, position in self._positions.items():
            if position < len(arrays):
                continue
            if name in offered:
                keywords[name] = copy(offered[name])
            elif name == "rng":
                keywords[name] = np.random.default_rng(rng)
            elif name == "level":
                keywords[name] = self.level
        # Copies, since a procedure that centres in place would spoil the data for the next one.
        return self.given(*map(copy, arrays), **keywords)

    def __call__(self, data: Data, rng: Seed | list[int] = 0) -> Answer:
        """The estimate, standard error and interval on these data."""
        return self.read(self.fit(data, rng))

    def read(self, returned: Any) -> Answer:
        """The same, from what `fit` returned."""
        answer = self._answer(returned)
        if not answer.low <= answer.high:
            raise InputError(f"({answer.low:g}, {answer.high:g}) is not an interval.")
        return answer

    def _answer(self, returned: Any) -> Answer:
        if isinstance(returned, Estimate):
            return Answer(returned.estimate, returned.stderr, *returned.ci)
        if not isinstance(returned, tuple):
            if not (isinstance(returned, list) or hasattr(returned, "__array__")):
                raise InputError(
                    f"The procedure returned {type(returned).__name__}, not {_ANSWERS}."
                )
            returned = np.asarray(returned, float).squeeze()
            if returned.shape != (2,):
                return self._read_draws(returned)
        if len(returned) != 2:
            raise InputError(f"The procedure returned {len(returned)} values, not {_ANSWERS}.")
        low, high = map(_scalar, returned)
        return Answer((low + high) / 2, (high - low) / (2 * self._quantile), low, high)

    def _read_draws(self, draws: np.ndarray) -> Answer:
        if draws.size < FEWEST_DRAWS or draws.ndim > 2 or len(draws) > draws.shape[-1]:
            raise InputError(
                f"The procedure returned an array of shape {draws.shape}. Draws are of the target "
                f"alone, at least {FEWEST_DRAWS} of them, in one row or a row for each chain."
            )
        if not np.isfinite(draws).all():
            raise InputError("Some of the procedure's draws are not finite.")
        low, high = np.quantile(draws, [0.5 - self.level / 2, 0.5 + self.level / 2])
        return Answer(float(draws.mean()), float(draws.std(ddof=1)), float(low), float(high))


def name_of(thing: object) -> str:
    """A short label for a procedure or a world."""
    if isinstance(thing, str):
        return thing
    if isinstance(thing, Method):
        return thing.name
    if isinstance(thing, partial):
        return name_of(thing.keywords.get("method", thing.func))
    return getattr(thing, "__name__", type(thing).__name__).strip("<>")


def _scalar(value: Any) -> float:
    return float(value if isinstance(value, float) else np.asarray(value, float).item())


def _keyword_positions(function: Any) -> dict[str, float]:
    """The place of each parameter that may be passed by name and that no `partial` has set."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some compiled functions have no signature
        return {}
    bound = function.keywords if isinstance(function, partial) else {}
    return {
        parameter.name: math.inf if parameter.kind is parameter.KEYWORD_ONLY else position
        for position, parameter in enumerate(parameters)
        if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD)
        and parameter.name not in bound
    }
