"""Stored tables, in the terms of `dashboards`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from arch_space.custom_text import expression
from arch_space.custom_units import parse_body
from dashboards.measures import count
from dashboards.sweep import SearchExtent, Sweep
from dse.experiment.definition import Experiment
from dse.experiment.metrics import METRICS
from dse.experiment.parameters import ARRAY, AUTO, PARAMETERS
from dse.experiment.space import Space
from dse.results.query import MEASURES, read_constraints
from dse.results.survey import read_survey
from dse.storage.schema import KEYS, TableName
from dse.storage.store import Store
from userfiles.errors import InputError


def read_tables(stores: Sequence[Store], name: TableName, columns: list[str] | None = None) -> pd.DataFrame:
    """From several folders, with a column `sweep` that names each row's."""
    if len(stores) == 1:
        return stores[0].table(name, columns).to_pandas()
    tables = [store.table(name, columns).to_pandas().assign(sweep=store.folder.name) for store in stores]
    return pd.concat(tables, ignore_index=True)


def as_sweep(
    stores: Sequence[Store], designs: pd.DataFrame, evaluations: pd.DataFrame, phases: pd.DataFrame
) -> Sweep:
    """The objectives and constraints are the first folder's, and so is a design that several have."""
    experiments = [store.experiment for store in stores]
    first = experiments[0]
    for store in stores[1:]:
        for what, theirs in _basis(stores, store).items():
            if theirs != _basis(stores, stores[0])[what]:
                raise InputError(
                    f"{store.folder.name}: its designs cannot be ranked with those of "
                    f"{stores[0].folder.name}, since the {what} differ"
                )
    coverage = tuple(_coverage(store, designs) for store in stores)
    unfinished = [_unfinished(store, each.evaluated) for store, each in zip(stores, coverage, strict=True)]
    if len(stores) > 1:
        designs = designs.drop_duplicates("design_id")
        evaluations = evaluations.merge(designs[["design_id", "sweep"]]).drop_duplicates(
            ["design_id", "kernel", "seed"]
        )
        phases = phases.merge(designs[["design_id", "sweep"]]).drop_duplicates(KEYS["phases"])
    # A damaged file of evaluations may have been removed.
    has_all = designs["design_id"].map(evaluations.groupby("design_id")["kernel"].nunique()) >= len(
        first.kernels
    )
    if not has_all.all():
        lacking = count(int((~has_all).sum()), "design")
        unfinished.append(f"Left out: {lacking} with missing evaluations; `dse run` makes them again.")
        designs = designs[has_all]
    return Sweep(
        name=" + ".join(dict.fromkeys(experiment.name for experiment in experiments)),
        designs=designs.set_index("design_id"),
        evaluations=evaluations,
        phases=phases,
        array_parameters=(*ARRAY, "architecture", "technology"),
        rate_hz=first.rate_hz,
        parameters=tuple(PARAMETERS),
        factors=_factors(experiments),
        options=_options(first.space) if len(stores) == 1 else {},
        new_designs=partial(_new_designs, first.space, pd.Index(designs["design_id"])),
        has_repeats=first.space.has_repeats,
        measures=tuple(MEASURES.values()),
        objectives=tuple(MEASURES[name] for name in first.objectives),
        weights={kernel.name: kernel.weight for kernel in first.kernels},
        summed=first.combine == "sum",
        constraints=read_constraints(
            {name: limit.model_dump(exclude_none=True) for name, limit in first.constraints.items()}
        ),
        parts={name: metric.part_columns for name, metric in METRICS.items() if metric.parts},
        description=first.description if len(stores) == 1 else "",
        progress=" ".join(filter(None, unfinished)),
        versions=tuple(dict.fromkeys(store.metadata.hashes["compiler"] for store in stores)),
        coverage=coverage,
        folders={store.folder.name: store.folder.argument for store in stores},
        experiment_file=str(first.path),
        survey=read_survey(stores[0]),
        found_units=_found_units(stores[0]),
    )


def _found_units(store: Store) -> pd.DataFrame:
    units = zip(store.experiment.space.found_units, store.metadata.forecasts, strict=False)
    return pd.DataFrame(
        unit.model_dump() | forecast | {"expression": expression(parse_body(unit.body or ""))}
        for unit, forecast in units
    )


def _basis(stores: Sequence[Store], store: Store) -> dict[str, Any]:
    """What a sweep must share with the others for their objectives to mean the same."""
    experiment, hashes = store.experiment, store.metadata.hashes
    # A technology is a column, so a folder may lack one that another has, but not hold another of its name.
    named = {
        key: value
        for each in stores
        for key, value in each.metadata.hashes.items()
        if key.startswith("technology:")
    }
    return {
        "cost models": (hashes.get("cost"), {key: hashes.get(key, value) for key, value in named.items()}),
        "kernels": {key: value for key, value in hashes.items() if key.startswith("kernel:")},
        "weights": (experiment.combine, {kernel.name: kernel.weight for kernel in experiment.kernels}),
        "rates": experiment.rate_hz,
    }


def _factors(experiments: Sequence[Experiment]) -> dict[str, tuple[str, ...]]:
    """What the experiments vary. Any other parameter that differs follows from these, as under `auto`."""
    spaces = [experiment.space for experiment in experiments]
    varied = (name for name in PARAMETERS if len({v for space in spaces for v in space.values_of(name)}) > 1)
    factors: dict[str, tuple[str, ...]] = {name: (name,) for name in ("rows", "columns", *varied)}
    if all(space.architectures for space in spaces):
        others = {name: columns for name, columns in factors.items() if name not in ARRAY}
        return others | {"architecture": ("architecture", "rows", "columns")}
    if any("size" in space.axes for space in spaces):
        return {"size": (*factors.pop("rows"), *factors.pop("columns")), **factors}
    return factors


def _options(space: Space) -> dict[str, pd.DataFrame]:
    options = {}
    for axis, (name, columns) in enumerate(space.factors.items()):
        values = space.varied[name]
        if columns == (name,):
            own = [value for value in values if value != AUTO or name not in ARRAY]
            options[name] = pd.DataFrame({name: own})
        else:
            points = [(0,) * axis + (at,) + (0,) * (len(space.shape) - axis - 1) for at in range(len(values))]
            options[name] = pd.DataFrame([space.design(point).parameters for point in points])[list(columns)]
    return options


def _new_designs(space: Space, stored: pd.Index, choices: pd.DataFrame) -> pd.DataFrame:
    designs = dict.fromkeys(map(space.chosen_by, choices.to_dict("records")))
    return pd.DataFrame(
        [each.parameters for each in designs if each.id not in stored], columns=choices.columns
    )


def _coverage(store: Store, designs: pd.DataFrame) -> SearchExtent:
    space, search, progress = store.experiment.space, store.experiment.search, store.progress()
    done = int((designs["sweep"] == store.folder.name).sum()) if "sweep" in designs else len(designs)
    ending = partial(SearchExtent, store.folder.name, done, space.size, not space.has_repeats)
    if done >= space.size:
        return ending("complete")
    if progress and progress.state != "finished":
        return ending("unfinished")
    if (search.trials and done >= search.trials) or (
        search.seconds and not (progress and progress.concluded)
    ):
        return ending("cut_short")
    if search.sampler == "auto":
        return ending("ruled_out")
    return ending("complete" if space.has_repeats else "cut_short")


def _unfinished(store: Store, done: int) -> str:
    progress = store.progress()
    if progress is None or progress.state == "finished":
        return ""
    planned = f" of at most {progress.planned_designs:,}" if progress.planned_designs else ""
    state = "is still running" if progress.running else "stopped before its end"
    return f"The sweep in {store.folder.name} {state}: these results cover {count(done, 'design')}{planned}."
