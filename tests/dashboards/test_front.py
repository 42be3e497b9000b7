import math
from dataclasses import replace

import duckdb
import pandas as pd
import polars
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.sweeps import modelled, with_cycles, write_sweep

from dashboards.analysis import front
from dashboards.sweep import Constraint
from dse.results import NoDesign, load
from neura.flow.evaluation import Evaluation
from userfiles.errors import InputError

SIGNS = {"cycles": 1, "area_mm2": 1, "energy_nj": 1, "fu_utilization": -1}


def brute_force(rows, names):
    def dominates(a, b):
        pairs = [(SIGNS[name] * a[name], SIGNS[name] * b[name]) for name in names]
        return all(x <= y for x, y in pairs) and any(x < y for x, y in pairs)

    return sorted(row["design_id"] for row in rows if not any(dominates(other, row) for other in rows))


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    points=st.lists(st.tuples(st.booleans(), *[st.sampled_from([0, 0.5, 1, 2, 3, 1e9])] * 4), max_size=30),
    names=st.lists(st.sampled_from(list(SIGNS)), min_size=1, unique=True),
    most_area=st.sampled_from([1, 2, math.pi, 1e9]),
)
def test_the_front_equals_brute_force(results, points, names, most_area):
    rows = [
        {
            "design_id": f"d{at}",
            **(dict(zip(SIGNS, figures, strict=True)) if ran else {"area_mm2": figures[1]}),
        }
        for at, (ran, *figures) in enumerate(points)
    ]
    sweep = replace(
        results.sweep,
        designs=pd.DataFrame(rows, columns=["design_id", *SIGNS]).set_index("design_id").astype(float),
        objectives=tuple(map(results.sweep.measure, names)),
        constraints=(Constraint("area_mm2", "max", most_area),),
    )
    feasible = [row for row in rows if "cycles" in row and row["area_mm2"] <= most_area]
    assert sorted(front.pareto(sweep).index) == brute_force(feasible, names)


@pytest.mark.parametrize(
    "names", [["cycles", "area_mm2"], ["fu_utilization", "energy_nj", "cycles"], ["area_mm2"]]
)
def test_the_front_of_stored_tables(folder, results, names):
    stored = pd.read_parquet(folder / "designs")
    found = results.pareto(names)
    assert sorted(found["design_id"]) == brute_force(stored[stored["feasible"]].to_dict("records"), names)
    assert (SIGNS[names[0]] * found[names[0]]).is_monotonic_increasing


def test_duckdb_and_polars_read_both_tables(folder, results):
    for name, table in [("designs", results.designs), ("evaluations", results.evaluations)]:
        query = duckdb.connect().execute(
            "select count(*), sum(cycles) from read_parquet(?)", [f"{folder / name}/*.parquet"]
        )
        assert query.fetchone() == pytest.approx((len(table), table["cycles"].sum()))
        read = polars.read_parquet(folder / name)
        assert read.columns == list(table.columns)
        assert read["design_id"].to_list() == table["design_id"].tolist()


@pytest.mark.parametrize("rows", [[1, 2, 4, 8], [2, 4, 8], [1, 4]])
def test_the_recommendation_does_not_depend_on_the_other_designs(tmp_path, rows):
    evaluate = with_cycles(lambda values, *_: {1: 9000, 2: 4000, 4: 1000, 8: 900}[values["rows"]])
    found = load(write_sweep(tmp_path, evaluate, kernels=["fir"], space={"rows": rows}))
    assert found.best()["rows"] == 4
    assert (
        found.best()["design_id"] == found.designs.set_index("design_id").eval("time_us * area_mm2").idxmin()
    )


def test_designs_with_one_array_or_within_the_models_error_are_listed_once(tmp_path, dse):
    evaluate = with_cycles(lambda values, *_: 8000 // values["rows"] ** 2 - values["registers"])
    space = {"rows": [2, 4], "registers": [31, 32], "effort": [1, 2]}
    found = load(write_sweep(tmp_path, evaluate, kernels=["fir"], space=space, objectives=["time", "area"]))
    on_front = found.pareto()["design_id"]

    def listed(*flags):
        return [each for each in on_front if each in dse("pareto", tmp_path, *flags)[1]]

    assert len(on_front) >= 4 and listed("--all") == list(on_front)
    assert sorted(found.design(each)["rows"] for each in listed()) == [2, 4]
    assert found.best()["design_id"] in listed()


def test_best_in_one_objective(results):
    ran = results.designs.dropna(subset="cycles").set_index("design_id")
    allowed = ran[ran["feasible"]]
    assert 1 < len(allowed) < len(ran)
    assert results.best("fu_utilization")["fu_utilization"] == allowed["fu_utilization"].max()
    meshes = allowed[(allowed["topology"] == "king_mesh") & (allowed["rows"] == 3)]
    assert results.best("cycles", topology="King-Mesh", size="3x3")["design_id"] == meshes["cycles"].idxmin()
    # A query's bound replaces the experiment's, so it can be looser too.
    assert results.best("cycles", area={"max": "1e3"})["design_id"] == ran["cycles"].idxmin()


def test_the_nearest_miss_is_named(tmp_path):
    cycles = {(8, "mesh"): 400, (16, "mesh"): 110, (8, "torus"): 90, (16, "torus"): 80}
    evaluate = with_cycles(lambda values, *_: cycles[values["registers"], values["topology"]])
    found = load(write_sweep(tmp_path, evaluate, space={"registers": [8, 16], "topology": ["mesh", "torus"]}))
    nearest = found.best(topology="mesh", registers=16)["design_id"]
    with pytest.raises(NoDesign) as error:
        found.best(cycles={"max": 100}, topology="mesh")
    assert str(error.value) == (
        "no design has cycles at most 100 together with topology = mesh; "
        f"the nearest is {nearest} (4×4 mesh, registers 16), with cycles 110 (10.0% over)"
    )
    assert found.pareto(cycles={"max": 10}).empty


def test_only_unproven_failures_that_could_matter_are_undecided(tmp_path):
    def evaluate(design, position, seed):
        size = design.parameters["rows"]
        if size == 3:
            return replace(
                modelled(design, 0, seed), cycles=1000
            )  # at the bound, so no larger array beats it
        return Evaluation("unmappable" if size == 1 else "timeout", rec_mii=1)

    found = load(
        write_sweep(tmp_path, evaluate, kernels=["fir"], space={"size": ["1x1", "2x2", "3x3", "4x4"]})
    )
    assert found.undecided()[["rows", "cycles"]].to_numpy().tolist() == [[2, 1000]]


def test_progress_ends_at_the_final_front(tmp_path):
    evaluate = with_cycles(lambda values, *_: {8: None, 16: 400, 24: 500, 32: 100}[values["registers"]])
    sweep = load(write_sweep(tmp_path, evaluate, space={"registers": [8, 16, 24, 32]})).sweep
    table = front.progress(sweep, front.pareto(sweep)).fillna(0)
    assert table[["designs_evaluated", "best_cycles", "front_found"]].to_numpy().tolist() == [
        [1, 0, 0],
        [2, 25, 50],
        [4, 100, 100],
    ]


def test_folders_load_together(tmp_path):
    spaces = {"a": ["3x3", "4x4"], "b": ["4x4", "6x6"], "all": ["3x3", "4x4", "6x6"]}
    a, b, whole = (write_sweep(tmp_path / name, space={"size": sizes}) for name, sizes in spaces.items())
    both = load(a, b)
    assert both.designs["sweep"].tolist() == [str(a)] * 2 + [str(b)] * 2
    assert both.pareto()["design_id"].tolist() == load(whole).pareto()["design_id"].tolist()
    pd.testing.assert_frame_equal(both.effects(), load(whole).effects())
    assert both.kernels(both.best(rows=4)["design_id"])["seeds"].tolist() == [1] * 4


def test_folders_of_other_kernels_load_but_do_not_rank(tmp_path):
    a, b = (write_sweep(tmp_path / name, space={}, kernels=[name]) for name in ("fir", "gemm"))
    both = load(a, b)
    assert both.evaluations["kernel"].tolist() == ["fir", "gemm"]
    with pytest.raises(InputError) as error:
        both.pareto()
    assert (
        str(error.value) == f"{b}: its designs cannot be ranked with those of {a}, since the kernels differ"
    )


def test_optunas_plots_and_ours_are_plotly_figures(results):
    from optuna.visualization import plot_pareto_front

    optimal = results.pareto()
    assert sorted(trial.values for trial in results.study.best_trials) == sorted(
        optimal[["cycles", "area_mm2"]].to_numpy().tolist()
    )
    assert plot_pareto_front(results.study).layout.yaxis.title.text == "area_mm2"
    drawn = {trace.name: trace for trace in results.plot_pareto("energy", "cycles").data}
    assert sorted(drawn["Pareto front"].x + drawn["Recommended"].x) == sorted(optimal["energy_nj"])
    for name, views in results.plots.items():
        assert results.plot(name, views[-1]).data  # Plotly refuses any property that it does not know
