import pytest
from support.designs import bound, designs, experiment_in, measured

from arch_space.cost import Hardware, area, energy
from arch_space.technology import default_table
from dse.experiment.metrics import METRICS
from dse.experiment.rows import design_row, evaluation_row
from neura.flow.evaluation import Evaluation

AREA_COLUMNS, ENERGY_COLUMNS = (METRICS[name].part_columns.values() for name in ("area_mm2", "energy_nj"))
KERNELS = "kernels: [{name: fir, weight: 3}, relu]\n"


def combined(folder, text, fir, relu):
    experiment = experiment_in(folder, KERNELS + text)
    [design] = designs(experiment.space)
    rows = [
        evaluation_row(experiment, design, kernel, seed, evaluation)
        for kernel, evaluations in (("relu", relu), ("fir", fir))
        for seed, evaluation in enumerate(evaluations)
    ]
    return design_row(experiment, design, rows, bound), design.array


def test_weighted_geometric_mean(tmp_path):
    row, array = combined(tmp_path, "", [measured(16, 0.0)], [measured(81)])
    fir, relu = (sum(energy(array, measured(cycles).activity).values()) for cycles in (16, 81))
    assert (row["feasible"], row["cycles"], row["fu_utilization"]) == (True, pytest.approx(24), 0)
    assert row["energy_nj"] == pytest.approx(fir**0.75 * relu**0.25)
    assert row["edp"] == pytest.approx(24 * row["clock_ns"] * row["energy_nj"])
    assert row["power_mw"] == pytest.approx(row["energy_nj"] / (24 * row["clock_ns"] / 1000))
    assert sum(row[column] for column in ENERGY_COLUMNS) == pytest.approx(row["energy_nj"])
    assert [row[column] for column in AREA_COLUMNS] == list(area(array).values())


def test_weighted_sum(tmp_path):
    row, array = combined(tmp_path, "combine: sum", [measured(10, 0.2)], [measured(70, 0.6)])
    fir, relu = (energy(array, measured(cycles).activity) for cycles in (10, 70))
    assert (row["cycles"], row["fu_utilization"], row["ii_per_iteration"]) == pytest.approx((100, 0.3, 0.25))
    assert [row[column] for column in ENERGY_COLUMNS] == pytest.approx([3 * fir[at] + relu[at] for at in fir])


def test_a_rate_refuses_slow_designs_and_counts_idle_time(tmp_path):
    busy, array = combined(tmp_path, "combine: sum", [measured(1000)], [measured(2000)])
    rate = 1e6 / busy["time_us"]
    slower, faster = (
        combined(tmp_path, f"rate_hz: {hz}", [measured(1000)], [measured(2000)])[0]
        for hz in (rate / 4, rate * 1.01)
    )
    idle_mw = Hardware(array, default_table()).leakage_mw
    assert slower["feasible"] and slower["power_mw"] == pytest.approx(busy["power_mw"] / 4 + idle_mw * 3 / 4)
    assert not faster["feasible"] and faster["message"].startswith("time_us of ")


def test_a_lucky_seed_does_not_count(tmp_path):
    row, _ = combined(tmp_path, "seeds: 3", [measured(n) for n in (1, 100, 101)], [measured(100)] * 3)
    assert row["cycles"] == 100


@pytest.mark.parametrize(("status", "hope"), [("unmappable", None), ("mismatch", None), ("timeout", 200)])
def test_one_failure_leaves_no_figure_but_area(tmp_path, status, hope):
    row, _ = combined(tmp_path, "seeds: 2", [measured(300)] * 2, [measured(300), Evaluation(status, "why")])
    assert (row["feasible"], row["message"], row["bound_cycles"]) == (False, f"relu: {status}: why", hope)
    assert [name for name in METRICS if row[name] is not None] == ["clock_ns", "area_mm2"]


@pytest.mark.parametrize(
    ("limit", "met"), [("max: 50", True), ("max: 49", False), ("min: 51, max: 60", False)]
)
def test_constraints_include_their_ends_and_keep_the_figures(tmp_path, limit, met):
    row, _ = combined(tmp_path, f"constraints: {{cycles: {{{limit}}}}}", [measured(50)], [measured(50)])
    assert (row["feasible"], row["cycles"]) == (met, 50)
    assert row["message"] == ("" if met else "cycles of 50 is outside its constraint")
