"""A sweep as an Optuna study. No other module imports Optuna."""

import math
import warnings
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.exceptions import ExperimentalWarning
from optuna.samplers import BaseSampler, NSGAIISampler, RandomSampler, TPESampler
from optuna.trial import TrialState, create_trial

from dse.experiment.definition import Experiment
from dse.experiment.metrics import METRICS
from dse.experiment.rows import Row
from dse.experiment.space import Point

Study = optuna.Study
_POPULATION = 20
"""Optuna's 50 would spend most of a typical sweep on its first, random generation."""


def study_of(experiment: Experiment, design_rows: Iterable[Row]) -> Study:
    """The stored designs as a study for Optuna's plots. One on which a kernel fails is a failed trial."""
    trials = Trials(experiment)
    for row in design_rows:
        if (point := experiment.space.point(experiment.space.from_row(row))) is not None:
            trials.add(point, row, TrialState.FAIL if _missing(row["cycles"]) else TrialState.COMPLETE)
    with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
        trials.study.set_metric_names(list(experiment.objectives))  # or the plots say "Objective 0"
    return trials.study


class Trials:
    """A study's trials, addressed by point."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._space = experiment.space
        self._distributions = {name: _distribution(values) for name, values in self._space.varied.items()}
        self._running: dict[Point, optuna.Trial] = {}
        self._stored: list[tuple[Point, Row, TrialState]] = []
        optuna.logging.set_verbosity(max(optuna.logging.get_verbosity(), optuna.logging.WARNING))
        self._study = optuna.create_study(
            study_name=experiment.name,
            sampler=_sampler(experiment.search.sampler, experiment.search.seed),
            directions=[
                "maximize" if METRICS[name].maximise else "minimize" for name in experiment.objectives
            ],
        )

    @property
    def study(self) -> Study:
        """Stored rows join it only when it is read, which keeps resuming a large sweep quick."""
        for point, row, state in self._stored:
            self._study.add_trial(
                create_trial(
                    state=state,
                    params=self._space.choices(point),
                    distributions=self._distributions,
                    values=self._values(row) if state == TrialState.COMPLETE else None,
                    constraints=self._constraints(row),
                    user_attrs={"design_id": row["design_id"]},
                    # NSGA-II breeds only from trials that belong to a generation.
                    system_attrs={"NSGAIISampler:generation": 0},
                )
            )
        self._stored.clear()
        return self._study

    def add(self, point: Point, row: Row, state: TrialState = TrialState.COMPLETE) -> None:
        """The result of a running trial, or one from an earlier run."""
        if (trial := self._running.pop(point, None)) is None:
            kept = ("design_id", "cycles", *self._experiment.objectives, *self._experiment.constraints)
            self._stored.append((point, {name: row[name] for name in kept}, state))
            return
        trial.set_user_attr("design_id", row["design_id"])
        for name, excess in self._constraints(row).items():
            trial.set_constraint(name, excess)
        self._study.tell(trial, self._values(row))

    def start(self, point: Point) -> None:
        """A trial at a point that was chosen for the sampler."""
        self._study.enqueue_trial(self._space.choices(point))
        self._running[point] = self._study.ask(self._distributions)
        if isinstance(sampler := self._study.sampler, NSGAIISampler):
            sampler.get_trial_generation(self._study, self._study.get_trials(deepcopy=False)[-1])

    def suggest(self, taken: set[Point]) -> tuple[Point, bool]:
        """The sampler's own choice, and whether that is a new design, whose trial is now running."""
        trial = self.study.ask(self._distributions)
        point = tuple(values.index(trial.params[name]) for name, values in self._space.varied.items())
        if point in taken or not self._space.is_canonical(point):
            self._study.tell(trial, state=TrialState.FAIL)
            return point, False
        self._running[point] = trial
        return point, True

    def _values(self, row: Row) -> list[float]:
        return [
            METRICS[name].sign * math.inf if _missing(row[name]) else row[name]
            for name in self._experiment.objectives
        ]

    def _constraints(self, row: Row) -> dict[str, float]:
        """A failed kernel is a violation too, so that samplers learn to avoid it."""
        excesses = {
            name: 0.0 if _missing(row[name]) else limit.excess(row[name]) / (limit.max or limit.min or 1)
            for name, limit in self._experiment.constraints.items()
        }
        return excesses | {"kernels_run": float(_missing(row["cycles"]))}


def _missing(value: float | None) -> bool:
    return value is None or math.isnan(value)


def _sampler(name: str, seed: int) -> BaseSampler:
    if name == "nsga2":
        return NSGAIISampler(population_size=_POPULATION, seed=seed)
    return TPESampler(seed=seed) if name == "tpe" else RandomSampler(seed=seed)


def _distribution(values: tuple[Any, ...]) -> BaseDistribution:
    if all(type(value) is int for value in values):
        steps = {after - before for before, after in pairwise(sorted(values))}
        if len(steps) == 1:
            return IntDistribution(min(values), max(values), step=steps.pop())
    return CategoricalDistribution(values)
