from itertools import product
from random import Random
from string import Template

import numpy as np
import pytest
from support.designs import bound, designs, experiment_in, row_of

from arch_space.build import build_array
from arch_space.cost import area
from dse.experiment.metrics import METRICS
from dse.experiment.sections import SAMPLERS
from dse.search import Search, study_of
from dse.search.hypervolume import added_volumes, open_boxes

SMALL = "{size: [1x2, 2x2, 3x3], topology: [ring, mesh], registers: [1, 8, 12], multipliers: [none, all]}"
MEDIUM = """{rows: {low: 1, high: 5}, columns: [2, 5], topology: [ring, king_mesh],
  registers: [1, 2, 8, 32], multipliers: [none, one_tile, checkerboard, all]}"""
HUGE = """{rows: {low: 1, high: 16}, columns: {low: 1, high: 16}, topology: [ring, mesh, torus, king_mesh],
  registers: {low: 2, high: 128}, config_words: {low: 8, high: 64}, multipliers: [one_tile, all]}"""


def experiment(folder, space, search, more=""):
    return experiment_in(folder, f"kernels: fir\nspace: {space}\nsearch: {{{search}}}\n{more}")


def sweep(experiment, *, width=1, stored=(), adopted=()):
    """The search and its new rows, with `width` designs pending and results in any order."""
    search, rng, rows, pending = Search(experiment, bound), Random(width), [], list(adopted)
    for row in stored:
        search.tell(experiment.space.from_row(row), row)
    for design in adopted:
        search.adopt(design)
    while True:
        while len(pending) < width and (design := search.ask()):
            pending.append(design)
        if not pending:
            return search, rows
        design = pending.pop(rng.randrange(len(pending)))
        rows.append(row_of(experiment, design))
        search.tell(design, rows[-1])


def ids(rows):
    return sorted(row["design_id"] for row in rows)


def front(experiment, rows):
    names = experiment.objectives
    points = {tuple(METRICS[name].sign * row[name] for name in names) for row in rows if row["feasible"]}
    return {p for p in points if not any(q != p and all(map(float.__le__, q, p)) for q in points)}


@pytest.mark.parametrize("sampler", ["grid", "random", "tpe", "nsga2"])
def test_a_sampler_ends_with_every_design_once(tmp_path, sampler):
    small = experiment(tmp_path, SMALL, f"sampler: {sampler}, trials: 1000")
    assert ids(sweep(small, width=3)[1]) == sorted(design.id for design in designs(small.space))


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_space_of_one_design(tmp_path, sampler):
    search, rows = sweep(experiment(tmp_path, "{}", f"sampler: {sampler}"))
    assert len(rows) == len(search.study.best_trials) == 1


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_trials_count_distinct_designs_across_runs_and_reach_the_study(tmp_path, sampler):
    first = sweep(experiment(tmp_path, MEDIUM, f"sampler: {sampler}, trials: 24"), width=4)[1]
    more = experiment(tmp_path, MEDIUM, f"sampler: {sampler}, trials: 40")
    search, second = sweep(more, stored=first[:-2], adopted=[more.space.from_row(row) for row in first[-2:]])
    rows = first[:-2] + second
    assert len(first) == 24 and len(set(ids(rows))) == len(rows) == 40
    for study in (search.study, study_of(more, rows)):
        assert {tuple(trial.values) for trial in study.best_trials} == front(more, rows)
        by_id = {trial.user_attrs["design_id"]: trial for trial in study.trials if trial.user_attrs}
        assert sorted(by_id) == ids(rows)
        assert all(by_id[row["design_id"]].params.items() <= row.items() for row in rows)


@pytest.mark.parametrize("sampler", ["grid", "random"])
def test_planned_designs_depend_on_neither_order_nor_resuming(tmp_path, sampler):
    planned = experiment(tmp_path, MEDIUM, f"sampler: {sampler}, trials: 30, seed: 5")
    rows = sweep(planned)[1]
    assert ids(sweep(planned, width=7)[1]) == ids(rows)
    assert ids(rows[::3] + sweep(planned, stored=rows[::3])[1]) == ids(rows)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_no_design_is_evaluated_twice_under_an_option_that_cannot_matter(tmp_path, sampler):
    space = "{mapper: [anneal, heuristic], backtrack_config: [simple, greedy],"
    space += " opt: [baseline, full], unroll: [2, 4]}"
    rows = sweep(experiment(tmp_path, space, f"sampler: {sampler}"), width=20)[1]
    found = sorted((row["mapper"], row["backtrack_config"], row["opt"], row["unroll"]) for row in rows)
    mappers = [("anneal", "customized"), ("heuristic", "greedy"), ("heuristic", "simple")]
    compilers = [("baseline", "auto"), ("full", "2"), ("full", "4")]
    assert found == [(*mapper, *compiler) for mapper, compiler in product(mappers, compilers)]


def test_auto_stops_bounding_designs_when_its_time_is_up(tmp_path):
    calls = []
    search = Search(
        experiment(tmp_path, MEDIUM, ""), lambda *case: calls.append(case) or bound(*case), deadline=0
    )
    assert search.ask() and len(calls) == 1


def test_random_is_uniform_and_follows_its_seed(tmp_path):
    tries = [experiment(tmp_path, "{rows: [1, 2, 3]}", f"sampler: random, seed: {n}") for n in range(60)]
    orders = {tuple(each.parameters["rows"] for each in iter(Search(one, bound).ask, None)) for one in tries}
    assert len(orders) == 6


def test_nsga2_breeds_from_stored_designs(tmp_path):
    stored = sweep(experiment(tmp_path, MEDIUM, "sampler: random, trials: 25"))[1]
    study = sweep(experiment(tmp_path, MEDIUM, "sampler: nsga2, trials: 26"), stored=stored)[0].study
    assert len(study.sampler.get_population(study, 0)) == 25
    assert len(study.sampler.get_population(study, 1)) == 1


@pytest.mark.parametrize(
    ("goal", "most"),
    [
        ("", 0.55),
        ("objectives: cycles\nconstraints: {area_mm2: {max: $middle}}", 0.2),
        ("objectives: area\nconstraints: {cycles: {max: 400}}", 0.1),
        ("constraints: {area_mm2: {min: $small, max: $large}, edp: {max: $edp}, cycles: {min: 350}}", 0.3),
        ("objectives: [time, area, energy]", 0.55),
        ("objectives: [power, area]\nrate_hz: 1e6", 0.55),
        ("objectives: [power, time]", 0.75),
        ("objectives: [cycles, fu_utilization]\nconstraints: {link_utilization: {min: 0.03}}", 0.75),
        ("objectives: [cycles, area, energy, edp, ii, useful_utilization]", 0.75),
    ],
)
def test_auto_ends_by_itself_with_the_whole_front(tmp_path, goal, most):
    free = experiment(tmp_path, MEDIUM, "")
    ran = [row for row in (row_of(free, design) for design in designs(free.space)) if row["feasible"]]
    small, middle, large = np.quantile([row["area_mm2"] for row in ran], [0.25, 0.4, 0.6])
    limits = {"small": small, "middle": middle, "large": large, "edp": np.median([row["edp"] for row in ran])}
    medium = experiment(tmp_path, MEDIUM, "sampler: auto", Template(goal).substitute(limits))
    truth = front(medium, [row_of(medium, design) for design in designs(medium.space)])
    rows = sweep(medium, width=2)[1]
    assert truth and front(medium, rows) == truth
    assert len(rows) <= most * medium.space.size
    assert not any("unmappable" in row["message"] for row in rows)
    assert sweep(medium, stored=rows)[1] == []


def test_auto_shows_the_nearest_design_when_all_are_ruled_out(tmp_path):
    tight = experiment(tmp_path, SMALL, "", "constraints: {area_mm2: {max: 1e-6}}")
    [row] = sweep(tight)[1]
    assert [row[name] for name in ("rows", "registers", "multipliers", "feasible")] == [1, 1, "all", False]
    [row] = sweep(experiment(tmp_path, "{rows: [1, 2], multipliers: none}", ""))[1]
    assert row["message"] == "fir: unmappable: no tile has `mul`"


def test_auto_finds_a_narrow_corner_of_a_huge_space(tmp_path):
    most = sum(area(build_array(2, 2, latencies="realistic")).values())
    goal = f"objectives: cycles\nconstraints: {{area_mm2: {{max: {most}}}}}"
    huge = experiment(tmp_path, HUGE, "trials: 30", goal)
    rows = sweep(huge)[1]
    assert huge.space.size > 10**7 and len(rows) == 30
    assert all(row["area_mm2"] <= most for row in rows)
    assert min(row["cycles"] for row in rows) < 1.2 * 3000 / 4


@pytest.mark.parametrize("axes", [1, 2, 3, 4])
def test_added_volume_is_the_count_of_newly_covered_cells(axes):
    rng = np.random.default_rng(axes)
    cells = np.array(list(product(range(6), repeat=axes)))
    for _ in range(20):
        known, points = rng.integers(0, 6, (2, 6, axes)).astype(float)
        free = ~(known[:, None] <= cells).all(axis=2).any(axis=0)
        wanted = ((points[:, None] <= cells).all(axis=2) & free).sum(axis=1)
        assert added_volumes(open_boxes(known), np.full(axes, 6), points).tolist() == wanted.tolist()
