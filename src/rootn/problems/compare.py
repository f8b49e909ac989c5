"""Every method on the same data."""

from collections.abc import Iterable
from typing import Any

from rootn import progress
from rootn.arrays import Seed
from rootn.errors import InputError
from rootn.problems.method import Method, problem_of, source_of
from rootn.result import Estimate, Estimates


def compare(
    fit: Estimate, methods: Iterable[str | Method[Any]] | None = None, *, rng: Seed = 0
) -> Estimates:
    """Run every method on the data behind `fit`, at its level.

    Args:
        fit: An estimate from any rootn call.
        methods: Names or method objects. By default, all the problem's methods; one that cannot
            take these data or options is then left out, with a note saying why.
        rng: The seed given to each method.

    Returns:
        A row a method; `to_frame()` gives the table and `plot()` the forest plot.
    """
    source = source_of(fit)
    problem = problem_of(source.data)
    if methods is None:
        own = {source.method.name: source.method}
        wanted = [own.get(name, name) for name in problem.methods if name != "auto"]
    else:
        wanted = [methods] if isinstance(methods, str | Method) else list(methods)
    if not wanted:
        raise InputError("Name at least one method to compare.")
    rows: dict[str, Estimate] = {}
    notes = []
    with progress.task("Comparing methods", len(wanted)) as report:
        for done, method in enumerate(map(problem.method, wanted), 1):
            label = repr(method) if method.name in rows else method.name
            try:
                rows[label] = problem.solve(source.data, method, fit.level, source.errors, rng)
            except InputError as error:
                if methods is not None:
                    raise
                notes.append(f"{label} is left out: {error}")
            report(done)
    title = f"{fit.problem}: {fit.target}, {100 * fit.level:g}% intervals"
    return Estimates(title=title, rows=rows, notes=tuple(notes))
