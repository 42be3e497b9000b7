import re
from dataclasses import replace
from random import Random

import pytest
from support import ROOT
from support.graphs import loop_body, shuffled

from arch_space.build import build_array
from neura.errors import Mismatch, NotFound, Unmappable
from neura.mapping.conformance import CASES, check, graph_of
from neura.mapping.limit import advice
from neura.mapping.mapper import map_graph
from neura.mapping.strategy import BUILT_IN, backtrack_limits, check_options, effective_options, options_used
from neura.options import MapOptions
from userfiles.errors import InputError


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("mapper", BUILT_IN)
def test_conformance(mapper, case):
    result = check(mapper, case)
    assert result.mapping.ii <= CASES[case].optimum + (mapper == "heuristic") * 2
    assert result.optimal or mapper != "exact"


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("mapper", ["anneal", "heuristic"])
def test_any_kind_of_array_is_mapped(mapper, seed):
    choose = Random(seed).choice
    array = build_array(
        choose([2, 3, 5]),
        choose([2, 4]),
        choose(["mesh", "king_mesh", "torus", "ring", "two_hop_mesh"]),
        choose([4, 8, 12, 32]),
        link_latency=choose([1, 1, 2]),
        config_words=40,
        memory_tiles=choose(["left", "border"]),
        load_latency=choose([1, 3]),
        multipliers=choose(["all", "checkerboard", "one_tile"]),
        latencies=choose(["unit", "realistic"]),
        hops=choose([1, 1, 2, 4]),
        counters=choose([None, 1]),
    )
    result = map_graph(loop_body(20, seed), array, MapOptions(mapper, seed))
    assert result.mapping.ii <= (2 if mapper == "anneal" else 5) * result.bounds.mii


@pytest.mark.parametrize("seed", range(12))
def test_anneal_matches_the_proven_optimum(seed):
    graph, array = loop_body(8 + seed, seed), build_array(2 + seed % 2, 2 + seed % 2)
    best = map_graph(graph, array, MapOptions("exact"))
    assert best.optimal
    assert map_graph(graph, array, MapOptions()).mapping.ii == best.mapping.ii
    assert map_graph(graph, array, MapOptions("heuristic")).mapping.ii >= best.mapping.ii


def test_the_order_of_operations_and_operands_does_not_change_the_ii():
    graph = loop_body(60, 1)
    assert {map_graph(shuffled(graph, n), build_array(), MapOptions()).mapping.ii for n in range(8)} == {4}


def test_larger_arrays_pay_off():
    graph = loop_body(120, 2)
    assert [map_graph(graph, build_array(n, n), MapOptions()).mapping.ii for n in (3, 4, 6)] == [14, 8, 4]
    assert map_graph(graph, build_array(8, 8), MapOptions()).mapping.ii <= 3


def test_a_long_chain_of_loads_and_arithmetic_maps_near_its_bound():
    result = map_graph(loop_body(400, 1), build_array(12, 12), MapOptions())
    assert result.mapping.ii <= 2 * result.bounds.mii


def test_the_return_of_the_last_wave_goes_first():
    names = ["loop_control", "return_void", "load", *["add"] * 5, "store"]
    graph = graph_of(names, [(0, 1), (0, 2), *((op, op + 1) for op in range(2, 8))])
    last_waves = [-1, 9, *[-1] * 6, 8]
    times = map_graph(graph, build_array(1, 1), MapOptions(), last_waves=last_waves).mapping.times
    assert times[1] == 1


def test_a_run_that_never_stores_or_returns_guides_nothing():
    graph, array, _ = CASES["a recurrence"]
    guided = map_graph(graph, array, MapOptions(), last_waves=[-1, -1, -1])
    assert guided.mapping == map_graph(graph, array, MapOptions()).mapping


def test_giving_up_is_not_called_impossible():
    graph, array, optimum = CASES["no registers"]
    with pytest.raises(NotFound) as failure:
        map_graph(graph, array, MapOptions(), max_ii=optimum - 1)
    assert str(failure.value) == "`anneal` found no mapping with an II from 3 to 3"
    assert failure.value.work > 0
    assert not map_graph(graph, array, MapOptions()).optimal
    with pytest.raises(NotFound, match=r"^needs II 3, and at most 2 is wanted$"):
        map_graph(graph, array, MapOptions(), max_ii=2)


def test_exact_states_what_it_proved():
    graph, array, _ = CASES["no registers"]
    assert map_graph(graph, array, MapOptions("exact")).limit_detail.endswith(
        "II 3 is impossible within 16 cycles"
    )
    with pytest.raises(NotFound, match=r"from 3 to 3; II 3 is impossible within 16 cycles$"):
        map_graph(graph, replace(array, config_words=3), MapOptions("exact"))


def test_exact_says_unknown_when_its_budget_ends():
    result = map_graph(loop_body(8, 0), build_array(3, 3, registers=8), MapOptions("exact", effort=0.01))
    assert not result.optimal
    assert "II 1 is unknown" in result.limit_detail


def test_exact_declines_a_large_graph_at_once():
    with pytest.raises(NotFound, match=r"^too large for `exact`: operations x tiles x cycles is \d+ at II 4"):
        map_graph(loop_body(240, 3), build_array(8, 8), MapOptions("exact"))


@pytest.mark.parametrize(
    ("case", "limit", "detail"),
    [
        ("a recurrence", "recurrence", "a cycle of 3 operations: phi -> mul -> add"),
        ("memory ports", "memory_ports", "5 slots a wave on 2 tiles with `mem`"),
        ("one multiplier", "unit", "3 slots a wave on 1 tile with `mul`"),
        ("one tile", "unit", "4 slots a wave on 1 tile"),
        ("no registers", "registers", "no mapping found at the bound, II 3; links are"),
        ("one-way links", "routing", "no mapping found at the bound, II 1; links are"),
    ],
)
def test_the_result_says_what_limits_its_ii(case, limit, detail):
    result = check("anneal", case)
    assert (result.limit, result.limit_detail[: len(detail)]) == (limit, detail)


@pytest.mark.parametrize("order", ["topological", "critical-path"])
@pytest.mark.parametrize("config", ["simple", "greedy", "exhaustive", "customized", "customized=2,9"])
def test_every_heuristic_setting_maps(config, order):
    options = MapOptions("heuristic", backtrack_config=config, sort_strategy=order)
    result = map_graph(loop_body(45, 4), build_array(), options)
    assert result.mapping.ii <= 2 * result.bounds.mii


@pytest.mark.parametrize("mapper", BUILT_IN)
@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"effort": 0.001},
        {"mapping_mode": "spatial-only"},
        {"backtrack_config": "simple"},
        {"sort_strategy": "topological"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_an_option_takes_effect_or_is_refused(mapper, change):
    def outcome(**options):
        try:
            result = map_graph(loop_body(14, 2), build_array(3, 3), MapOptions(mapper, **options))
        except (NotFound, Unmappable) as failure:
            return str(failure)
        return result.mapping, result.work

    if change.keys() <= options_used(mapper):
        assert outcome(**change) != outcome()
    else:
        assert effective_options(MapOptions(mapper, **change)) == MapOptions(mapper)
        with pytest.raises(InputError, match=f"has no effect on mapper '{mapper}'; it is for 'heuristic'$"):
            outcome(**change)


def test_one_backtracking_setting_has_one_spelling():
    assert effective_options(MapOptions("heuristic", backtrack_config="customized = 5,3")) == MapOptions(
        "heuristic"
    )


def test_limits_that_tie_are_all_named_and_lifting_one_is_not_enough():
    graph = graph_of(["phi", "add", *["load"] * 4, "xor", "xor"], [(0, 1), (1, 0, 1)])
    tight = map_graph(graph, build_array(2, 2, memory_tiles="left"), MapOptions())
    assert (tight.mapping.ii, set(tight.limits)) == (2, {"recurrence", "unit", "memory_ports"})
    assert advice(tight.limit).endswith("one alone does not lower the II")
    roomy = map_graph(graph, build_array(), MapOptions())
    assert (roomy.mapping.ii, roomy.limit) == (2, "recurrence")
    assert advice("unit+banks") == "add tiles that can run the operations; add banks, for fewer stalls"


def test_backtracking_limits_as_people_type_them():
    assert backtrack_limits(" Customized = 7, 2 ") == (7, 2)


@pytest.fixture
def plug_in(tmp_path):
    """The manual's example, and a subclass that forgets its routes."""
    page = (ROOT / "docs" / "mappers.md").read_text(encoding="utf-8")
    source = re.search(r"```python\n(# scatter\.py.*?)```", page, re.S)[1]
    source += (
        "from dataclasses import replace\n"
        "class Careless(Scatter):\n"
        "    def attempt(self, ii):\n"
        "        return replace(super().attempt(ii), routes=())\n"
    )
    path = tmp_path / "my mappers" / "scatter.py"
    path.parent.mkdir()
    path.write_text(source)
    return path


@pytest.mark.parametrize("case", CASES)
def test_a_strategy_in_a_users_file_conforms(plug_in, case):
    assert check(f"{plug_in}:Scatter", case).mapping.ii <= CASES[case].optimum + 2


def test_a_strategy_in_a_users_module_is_checked(plug_in, monkeypatch):
    monkeypatch.syspath_prepend(plug_in.parent)
    with pytest.raises(Mismatch) as fault:
        check("scatter:Careless", "a recurrence")
    assert (
        str(fault.value) == "`scatter:Careless` made an illegal mapping: the mapping has 0 routes for 3 edges"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mapper": "aneal"}, "unknown mapper 'aneal'; did you mean 'anneal'?"),
        ({"mapper": "absent.py:Mine"}, "mapper 'absent.py:Mine': no such file"),
        ({"mapper": "absent:Mine"}, "mapper 'absent:Mine': ModuleNotFoundError: No module named 'absent'"),
        (
            {"mapper": "json:Mine"},
            "mapper 'json:Mine': json has no subclass of Strategy that defines `attempt`",
        ),
        (
            {"mapper": "neura.mapping.anneal:Aneal"},
            "mapper 'neura.mapping.anneal:Aneal': unknown class 'Aneal'; did you mean 'Anneal'?",
        ),
        ({"effort": 0}, "effort must be above 0 and at most 1000, not 0"),
        ({"effort": float("nan")}, "effort must be above 0 and at most 1000, not nan"),
        ({"mapping_mode": "spatial"}, "unknown mapping mode 'spatial'; did you mean 'spatial-only'?"),
        ({"sort_strategy": "topologic"}, "unknown sort strategy 'topologic'; did you mean 'topological'?"),
        (
            {"backtrack_config": "customized=257,1"},
            "backtrack config 'customized=257,1': at most 256 locations can be tried",
        ),
        ({"backtrack_config": "gredy"}, "unknown backtrack config 'gredy'; did you mean 'greedy'?"),
        (
            {"backtrack_config": "customized=5"},
            "backtrack config 'customized=5': write customized=LOCATIONS,DEPTH, as in customized=5,3",
        ),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError) as error:
        check_options(MapOptions(**options))
    assert str(error.value) == message
