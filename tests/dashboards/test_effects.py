import math
import random
from dataclasses import replace

import pytest
from support.sweeps import modelled, with_cycles, write_sweep

from dashboards.figures.effects import importance
from dse.results import load
from neura.flow.evaluation import Evaluation

SPACE = {"size": ["2x2", "4x4", "8x8"], "topology": ["mesh", "torus"]}


def effect(results, parameter, objective="cycles"):
    table = results.effects()
    return table[(table["parameter"] == parameter) & (table["objective"] == objective)].iloc[0]


@pytest.fixture(scope="module")
def biased(tmp_path_factory):
    """A torus takes a fifth fewer cycles at any size, but the search tried it on small arrays only."""
    kept = {(2, "torus"), (4, "torus"), (4, "mesh"), (8, "mesh")}
    folder = write_sweep(
        tmp_path_factory.mktemp("biased"),
        with_cycles(lambda values, *_: {"mesh": 8000, "torus": 6400}[values["topology"]] // values["rows"]),
        keep=lambda designs: [d for d in designs if (d.parameters["rows"], d.parameters["topology"]) in kept],
        space=SPACE | {"registers": [8, 16]},
    )
    return load(folder)


def test_matched_pairs_see_through_a_biased_search(biased):
    averages = biased.designs.groupby("topology")["cycles"].mean()
    assert averages["torus"] > averages["mesh"]
    found = effect(biased, "topology")
    assert (found["reference"], found["value"], found["pairs"]) == ("mesh", "torus", 2)
    assert found["ratio"] == pytest.approx(0.8)


def test_the_missing_designs_complete_the_pairs(biased):
    missing = biased.missing("topology")
    assert sorted(missing[["rows", "columns", "topology", "registers"]].to_numpy().tolist()) == [
        [2, 2, "mesh", 8],
        [2, 2, "mesh", 16],
        [8, 8, "torus", 8],
        [8, 8, "torus", 16],
    ]
    assert biased.missing("registers").empty


def test_a_value_that_was_never_tried_is_missing_too(tmp_path):
    folder = write_sweep(tmp_path, kernels=["fir"], space=SPACE, keep=lambda designs: designs[:1])
    assert load(folder).missing("size")[["rows", "columns"]].to_numpy().tolist() == [[4, 4], [8, 8]]


def test_equal_area_charges_a_value_for_the_area_that_it_takes(tmp_path):
    """More registers save 1% at each size, but at most budgets they force a smaller array."""
    evaluate = with_cycles(
        lambda values, *_: {8: 100_000, 128: 99_000}[values["registers"]] // values["rows"]
    )
    space = {"rows": [1, 2, 4, 8], "registers": [8, 128]}
    results = load(write_sweep(tmp_path, evaluate, kernels=["fir"], space=space))
    few, many = (rows for _, rows in results.designs.groupby("registers"))
    low, high = many["area_mm2"].min(), few["area_mm2"].max()
    budgets = [low * (high / low) ** ((step + 0.5) / 500) for step in range(500)]
    best = [[rows["cycles"][rows["area_mm2"] <= area].min() for rows in (few, many)] for area in budgets]
    expected = math.exp(sum(math.log(b / a) for a, b in best) / len(best))
    found = effect(results, "registers")
    assert found["ratio"] == pytest.approx(0.99) and expected > 1.1
    assert found["ratio_at_equal_area"] == pytest.approx(expected, rel=0.005)


def test_equal_area_runs_past_the_end_of_a_front_from_the_plainer_value(tmp_path):
    """A mesh gains nothing past two rows, so its front ends there. A king mesh gains at four."""

    def cycles(values, *_):
        return 500 if (values["rows"], values["topology"]) == (4, "king_mesh") else 1000

    space = {"rows": [2, 4, 8], "topology": ["king_mesh", "mesh"]}
    results = load(write_sweep(tmp_path, with_cycles(cycles), kernels=["fir"], space=space))
    area = results.designs.set_index(["topology", "rows"])["area_mm2"]
    share = math.log(area["mesh", 8] / area["king_mesh", 4]) / math.log(
        area["mesh", 8] / area["king_mesh", 2]
    )
    found = effect(results, "topology")
    assert (found["reference"], found["value"]) == ("mesh", "king_mesh")
    assert found["ratio_at_equal_area"] == pytest.approx(0.5**share) and 0 < share < 1


def test_a_parameters_importance_spans_both_sides_of_its_anchor(tmp_path):
    kept = {(2, 8), (4, 8), (4, 16), (8, 16)}
    folder = write_sweep(
        tmp_path,
        with_cycles(lambda values, *_: 8000 // values["rows"]),
        lambda designs: [d for d in designs if (d.parameters["rows"], d.parameters["registers"]) in kept],
        kernels=["fir"],
        space={"rows": [2, 4, 8], "registers": [8, 16]},
    )
    effects = load(folder).effects()
    rows = effects.query("parameter == 'rows' and objective == 'cycles'")
    assert rows[["reference", "value", "anchor"]].to_numpy().tolist() == [["2", "4", "4"], ["4", "8", "4"]]
    assert importance(effects).at["rows", "cycles"] == pytest.approx(300)


def test_differences_within_the_seeds_noise_are_marked(tmp_path):
    noise = random.Random(1)

    def cycles(values, *_):
        return round({"mesh": 1000, "torus": 800}[values["topology"]] * noise.uniform(0.95, 1.05))

    space = {"topology": ["mesh", "torus"], "registers": [8, 16]}
    results = load(write_sweep(tmp_path, with_cycles(cycles), space=space, seeds=5))
    real, chance = effect(results, "topology"), effect(results, "registers")
    assert real["low"] < 0.8 < real["high"] < 0.85 and not real["within_noise"]
    assert chance["ratio"] != 1 and chance["within_noise"]
    mesh, more_registers, torus, _ = results.designs["design_id"]
    assert results.compare(mesh, more_registers)["within_noise"].all()
    assert not results.compare(mesh, torus)["within_noise"].any()


def test_kernel_figures_are_the_median_seeds_unless_one_fails(tmp_path):
    evaluate = with_cycles(lambda _, kernel, seed: [[300, 100, 200, 900], [None, 50, 70, 60]][kernel][seed])
    results = load(write_sweep(tmp_path, evaluate, kernels=["gemm", "fir"], space={}, seeds=4))
    table = results.kernels(results.designs["design_id"][0])
    assert table[
        ["kernel", "status", "seed", "cycles", "cycles_low", "cycles_high", "seeds_ok", "seeds"]
    ].fillna(0).to_numpy().tolist() == [
        ["gemm", "ok", 2, 200, 100, 900, 4, 4],
        ["fir", "unmappable", 0, 0, 50, 70, 3, 4],
    ]


def test_a_mapper_gains_nothing_by_failing_the_hard_cases(tmp_path):
    def evaluate(design, position, seed):
        ii = {"anneal": [2, 8], "heuristic": [3, None]}[design.parameters["mapper"]][position]
        solved = replace(modelled(design, 0, seed), ii=ii, rec_mii=2, res_mii=1)
        return solved if ii else Evaluation("not_found", rec_mii=2)

    space = {"mapper": ["anneal", "heuristic"], "registers": [8, 16]}
    folder = write_sweep(
        tmp_path, evaluate, lambda designs: designs[:3], kernels=["fir", "gemm"], space=space
    )
    table = load(folder).mappers()
    assert table[["setting", "cases", "success_rate", "ii_over_bound"]].to_numpy().tolist() == [
        ["anneal", 2, 1, 1],
        ["heuristic", 2, 0.5, 1.5],
    ]


def test_failures_group_by_cause_whatever_its_numbers(tmp_path):
    def evaluate(design, position, seed):
        if (design.parameters["registers"], position) == (8, 0):
            return Evaluation("mismatch", "y[3] is 1, not 2")
        return Evaluation("unmappable", f"needs II {21 + position}")

    table = load(
        write_sweep(tmp_path, evaluate, kernels=["fir", "gemm"], space={"registers": [8, 16]})
    ).failures()
    assert table[["status", "rows", "designs", "kernels"]].to_numpy().tolist() == [
        ["mismatch", 1, 1, "fir"],
        ["unmappable", 3, 2, "fir, gemm"],
    ]
