"""The objectives and constraints of a user's query, in the terms of `dashboards`."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from dashboards.measures import Measure
from dashboards.sweep import Constraint
from dse.experiment.metrics import METRIC_NAME, METRICS
from dse.experiment.parameters import ARRAY, AUTO, AXES, PARAMETERS
from userfiles.documents import Mistake, clip, expected, read_number
from userfiles.errors import InputError, unknown

MEASURES = {
    name: Measure(name, each.label, each.unit, each.maximise, each.error) for name, each in METRICS.items()
}


def read_objective(name: str) -> Measure:
    try:
        return MEASURES[METRIC_NAME.read(name)]
    except Mistake as mistake:
        raise InputError(str(mistake)) from None


def read_objectives(names: Iterable[str]) -> list[Measure]:
    return list(dict.fromkeys(map(read_objective, names)))


def read_constraints(written: Mapping[str, Any]) -> tuple[Constraint, ...]:
    """Each is a parameter's value, or `min` and `max` for an objective or a parameter that is a number."""
    constraints: list[Constraint] = []
    for name, value in written.items():
        try:
            constraints += _bounds(name, value) if isinstance(value, Mapping) else _choice(name, value)
        except Mistake as mistake:
            raise InputError(f"{clip(name)}: {mistake}") from None
    kinds = [each[:2] for each in constraints]
    if repeated := [kind[0] for kind in kinds if kinds.count(kind) > 1]:  # as by `size` and by `rows`
        raise InputError(f"{repeated[0]} is constrained twice")
    return tuple(constraints)


def _bounds(name: str, limits: Mapping[str, Any]) -> Iterator[Constraint]:
    if name in AXES:
        if AXES[name].type not in (int, float):
            raise Mistake("is not a number, so it takes a value and no bound")
        column, read = name, AXES[name].reader.read
    else:
        column = _objective(name, "column", [*METRICS, *PARAMETERS])
        read = partial(read_number, low=0, high=1e30)
    for relation, value in limits.items():
        if relation not in ("min", "max"):
            raise Mistake(unknown("bound", clip(relation), ("min", "max")))
        yield Constraint(column, relation, read(value))


def _choice(name: str, written: Any) -> Iterator[Constraint]:
    if name not in AXES:
        _objective(name, "parameter", AXES)
        raise expected("a bound, 'min' or 'max'", written)
    if (value := AXES[name].read(written)) == AUTO and name in ARRAY:
        raise Mistake("the tables hold what 'auto' gave; name that value")
    values = (
        dict(zip(("rows", "columns"), map(int, str(value).split("x")), strict=True))
        if name == "size"
        else {name: value}
    )
    return (Constraint(column, "is", each) for column, each in values.items())


def _objective(name: str, what: str, known: Iterable[str]) -> str:
    try:
        return METRIC_NAME.read(name)
    except Mistake:
        raise InputError(unknown(what, clip(name), known)) from None
