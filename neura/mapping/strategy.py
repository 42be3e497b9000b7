"""What a mapping strategy is, and how one is found by name."""

import importlib
import re
import runpy
from abc import ABC, abstractmethod
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from neura.mapping.result import Mapping
from neura.options import MapOptions
from userfiles.errors import InputError, unknown

if TYPE_CHECKING:
    from neura.mapping.problem import Problem

BUILT_IN = {
    "anneal": "neura.mapping.anneal:Anneal",
    "heuristic": "neura.mapping.heuristic:Heuristic",
    "exact": "neura.mapping.exact:Exact",
}
MAX_EFFORT = 1000
MAX_LOCATIONS = 256
_OPTIONS = frozenset(field.name for field in fields(MapOptions))
_LIST_SCHEDULING_OPTIONS = frozenset({"backtrack_config", "sort_strategy"})
_ALL = 1 << 30
_BACKTRACKING = {
    "simple": (1, 1),
    "greedy": (MAX_LOCATIONS, 1),
    "exhaustive": (MAX_LOCATIONS, _ALL),
    "customized": (5, 3),
}


class Strategy(ABC):
    """Maps one graph on one array. A subclass needs only `attempt`."""

    proves = False
    """Whether it tries to fill `refuted`."""

    def __init__(self, problem: "Problem", options: MapOptions) -> None:
        self.problem, self.options = problem, options
        self.work = 0
        """Steps taken so far, counted as the strategy sees fit."""
        self.refuted: dict[int, int] = {}
        """Each II proven impossible, with the longest schedule that the proof covers."""

    @abstractmethod
    def attempt(self, ii: int) -> Mapping | None:
        """A legal mapping at exactly this II, or None when the budget for it is spent."""

    def search(self, iis: range) -> Mapping | None:
        """The mapping with the smallest II that it finds among `iis`."""
        return next(filter(None, map(self.attempt, iis)), None)


@cache
def find_strategy(name: str) -> type[Strategy]:
    """`name` is built in, or `module:Class`, or `path/to/file.py:Class`."""
    where, _, attribute = BUILT_IN.get(name, name).rpartition(":")
    if not where:
        raise InputError(unknown("mapper", name, BUILT_IN))
    if where.endswith(".py") and not Path(where).is_file():
        raise InputError(f"mapper '{name}': no such file")
    try:
        members = runpy.run_path(where) if where.endswith(".py") else vars(importlib.import_module(where))
    except Exception as error:
        raise InputError(f"mapper '{name}': {type(error).__name__}: {error}") from error
    strategies = {
        key: member
        for key, member in members.items()
        if isinstance(member, type) and issubclass(member, Strategy) and not member.__abstractmethods__
    }
    if not strategies:
        raise InputError(f"mapper '{name}': {where} has no subclass of Strategy that defines `attempt`")
    if attribute not in strategies:
        raise InputError(f"mapper '{name}': {unknown('class', attribute, strategies)}")
    return strategies[attribute]


def check_options(options: MapOptions) -> None:
    """Raises `InputError` for options that no graph could be mapped with. Loads no built-in strategy."""
    if options.mapper not in BUILT_IN:
        find_strategy(options.mapper)
    if not 0 < options.effort <= MAX_EFFORT:
        raise InputError(f"effort must be above 0 and at most {MAX_EFFORT}, not {options.effort:g}")
    for what, choice, known in (
        ("mapping mode", options.mapping_mode, ("spatial-temporal", "spatial-only")),
        ("sort strategy", options.sort_strategy, ("topological", "critical-path")),
    ):
        if choice not in known:
            raise InputError(unknown(what, choice, known))
    spelled, effective = _spelled_one_way(options), effective_options(options)
    for name in sorted(_OPTIONS):
        if getattr(spelled, name) != getattr(effective, name):
            raise InputError(f"{name} has no effect on mapper '{options.mapper}'; it is for 'heuristic'")


def options_used(mapper: str) -> frozenset[str]:
    """The fields of `MapOptions` that can change this mapper's result. A user's mapper may read any."""
    return _OPTIONS - _LIST_SCHEDULING_OPTIONS if mapper in ("anneal", "exact") else _OPTIONS


def effective_options(options: MapOptions) -> MapOptions:
    """Options that cannot differ in their effect come out equal: those that do not matter are reset."""
    spelled = _spelled_one_way(options)
    return MapOptions(**{name: getattr(spelled, name) for name in options_used(options.mapper)})


def _spelled_one_way(options: MapOptions) -> MapOptions:
    limits = backtrack_limits(options.backtrack_config)
    names = {known: name for name, known in _BACKTRACKING.items()}
    return replace(options, backtrack_config=names.get(limits, "customized={},{}".format(*limits)))


def backtrack_limits(config: str) -> tuple[int, int]:
    """How many places `heuristic` tries for an operation, and how many operations it may take back."""
    name, equals, numbers = "".join(config.lower().split()).partition("=")
    if name not in _BACKTRACKING:
        raise InputError(unknown("backtrack config", name, _BACKTRACKING))
    if not equals:
        return _BACKTRACKING[name]
    if name != "customized" or not (found := re.fullmatch(r"([1-9][0-9]{0,8}),([0-9]{1,9})", numbers)):
        raise InputError(
            f"backtrack config '{config}': write customized=LOCATIONS,DEPTH, as in customized=5,3"
        )
    if int(found[1]) > MAX_LOCATIONS:
        raise InputError(f"backtrack config '{config}': at most {MAX_LOCATIONS} locations can be tried")
    return int(found[1]), int(found[2])
