import random
import re
from dataclasses import replace
from pathlib import Path

import pytest
from support.documents import as_saved, fuzz, message

from arch_space.activity import Activity
from arch_space.build import MEMORY_TILES, PLACEMENTS, build_array
from arch_space.cost import AREA_PARTS, ENERGY_PARTS, Hardware, area, energy
from arch_space.cost.memories import sram
from arch_space.pruning import crosspoints
from arch_space.spec import REGISTERS, UNIT, Link, Tile
from arch_space.technology import DEFAULT_TABLE, TECHNOLOGIES, default_table, load_table, table_yaml
from arch_space.topology import TOPOLOGIES
from arch_space.units import UNITS

INTEGER = {"word_bits": 32, "dividers": "none", "floating_point": "none", "latencies": "realistic"}
RUN = Activity(100, {("mul", 32): 50, ("add", 32): 50}, 100, 10, (50, 10), 20, 20, 10, 64, 2)
TABLE = DEFAULT_TABLE.read_text(encoding="utf-8")
RELEASED = Path(__file__).with_name("released_table.yaml")
UNBUILT = {"vfmul", "alloca", "counter", "extract_predicate", "mem", "mem_indexed"}
"""Units with no hardware, or none beyond another's."""


def relaxed_table():
    """A slower unit lets synthesis shrink all the rest, so sizes are compared with nothing hurried."""
    table = default_table()
    prices = {term: 0 if term.startswith("hurried") else price for term, price in table.array.area.items()}
    return table.model_copy(update={"array": table.array.model_copy(update={"area": prices})})


RELAXED = relaxed_table()


def total(array):
    return sum(area(array, RELAXED).values())


def priced(**parameters):
    return Hardware(build_array(**INTEGER | parameters), default_table())


def random_parameters(rng):
    return {
        "rows": rng.randint(1, 6),
        "columns": rng.randint(1, 6),
        "topology": rng.choice(list(TOPOLOGIES)),
        "registers": rng.randint(0, 40),
        "memory_tiles": rng.choice(list(MEMORY_TILES)),
        "word_bits": rng.choice([8, 16, 32, 64]),
        "latencies": rng.choice(["unit", "realistic"]),
        "banks": rng.choice([None, 1, 3, 8]),
        "memory_bytes": rng.choice([None, 256, 65536]),
        "lanes": rng.choice([1, 4]),
        "hops": rng.choice([1, 3]),
        "float_bits": rng.choice([32, 64]),
        **{name: rng.choice(list(PLACEMENTS)) for name in ("multipliers", "dividers", "floating_point")},
    }


def test_adding_a_tile_link_register_or_unit_raises_area():
    rng = random.Random(0)
    for _ in range(100):
        parameters = random_parameters(rng) | {"memory_bytes": None}  # wider words need fewer DMA ports
        parameters["registers"] += 1  # or a tile without links has nowhere to put a result
        array = build_array(**parameters)
        at, other = rng.randrange(len(array.tiles)), rng.randrange(len(array.tiles))
        tile = array.tiles[at]
        richer = [replace(tile, registers=tile.registers + 1)]
        richer += [replace(tile, units=tile.units | {unit}) for unit in UNITS - tile.units - UNBUILT]
        larger = [replace(array, tiles=(*array.tiles[:at], each, *array.tiles[at + 1 :])) for each in richer]
        larger += [
            replace(array, links=(*array.links, Link(at, other))),
            replace(array, rows=array.rows + 1, tiles=(*array.tiles, Tile(0, array.rows, frozenset(), 0))),
            build_array(**parameters | {"rows": array.rows + 1}),
            build_array(**parameters | {"columns": array.columns + 1}),
        ]
        assert min(map(total, larger)) > total(array), parameters


@pytest.mark.parametrize(
    ("name", "values", "part"),
    [
        ("topology", ["ring", "mesh", "torus", "king_mesh"], "crossbars"),
        ("topology", ["mesh", "torus", "two_hop_mesh"], "links"),
        ("link_latency", [1, 2], "links"),
        ("registers", [8, 9], "registers"),
        ("config_words", [8, 9], "configuration"),
        ("constants", [3, 4], "configuration"),
        ("memory_tiles", ["left", "left_top", "border", "all"], "scratchpad"),
        ("memory_bytes", [1024, 1025, 4096], "scratchpad"),
        ("banks", [1, 2, 4, 8, 16], "scratchpad"),
        ("load_latency", [2, 3], "units"),
        ("word_bits", [8, 16, 32, 64], "units"),
        ("float_bits", [32, 64], "units"),
        ("lanes", [1, 2, 4, 8], "units"),
        ("hops", [1, 2, 4], "crossbars"),
        ("counters", [1, 2, 8], "units"),
        ("address_terms", [1, 2, 4], "units"),
        ("address_multipliers", [0, 1, 4], "units"),
        *(
            (name, ["none", "one_tile", "one_column", "checkerboard", "all"], "units")
            for name in ("multipliers", "dividers", "floating_point", "fmath")
        ),
    ],
)
def test_no_hardware_parameter_is_free(name, values, part):
    areas = [area(build_array(**{name: value}), RELAXED)[part] for value in values]
    assert areas == sorted(set(areas))


@pytest.mark.parametrize("technology", TECHNOLOGIES)
def test_any_array_has_figures_that_add_up(technology):
    rng, table = random.Random(1), load_table(technology)
    for _ in range(100):
        hardware = Hardware(build_array(**random_parameters(rng)), table)
        spent = hardware.energy(RUN)
        assert (tuple(hardware.area), tuple(spent)) == (AREA_PARTS, ENERGY_PARTS)
        assert (
            min(*hardware.area.values(), *spent.values()) >= 0 and hardware.clock_ns > 4 * table.flip_flop_ns
        )
        outside = hardware.area_mm2 - hardware.logic_area_mm2 - hardware.memory_area_mm2
        assert (outside > 1e-9) == any("fmath" in tile.units for tile in hardware.array.tiles)
        assert hardware.basis.keys() >= {"logic_area_mm2", "memory_area_mm2", "clock_ns", *ENERGY_PARTS}


def test_the_clock_is_the_designs_own():
    plain = priced(address_multipliers=0).clock_ns
    assert priced(dividers="one_tile", latencies="unit").clock_ns > 5 * plain
    for slower in (
        {"topology": "king_mesh"},
        {"banks": 8},
        {"hops": 2},
        {"address_multipliers": 2},
        {"word_bits": 64},
    ):
        assert priced(**{"address_multipliers": 0} | slower).clock_ns > plain, slower
    near, far = (priced(rows=1, columns=columns, topology="ring").clock_ns for columns in (4, 16))
    assert far > near
    assert priced(rows=1, columns=16, topology="ring", link_latency=8).clock_ns < far


def test_a_tile_has_logic_only_if_its_values_can_reach_memory_or_the_host():
    row = build_array(1, 3, "mesh", 32, **INTEGER)
    inner = (replace(tile, units=frozenset({"add"})) for tile in row.tiles[1:])
    chain = replace(row, tiles=(row.tiles[0], *inner))
    cut = replace(chain, links=tuple(link for link in chain.links if (link.source, link.target) != (2, 1)))
    assert area(cut, RELAXED)["registers"] == pytest.approx(
        area(chain, RELAXED)["registers"] * 2 / 3, rel=0.1
    )


@pytest.mark.parametrize(
    ("is_cut", "part"),
    [
        (lambda origin, goal: origin == UNIT, "units"),
        (lambda origin, goal: origin == REGISTERS, "registers"),
        (lambda origin, goal: goal == REGISTERS, "registers"),
    ],
)
def test_what_missing_crosspoints_cut_off_has_no_logic(is_cut, part):
    row = build_array(1, 2, "mesh", 8, **INTEGER)
    inner = replace(row.tiles[1], units=frozenset({"add", "mul"}))

    def area_with(**changes):
        return area(replace(row, tiles=(row.tiles[0], replace(inner, **changes))), RELAXED)[part]

    gaps = frozenset(ends for ends in crosspoints(inner, row) if is_cut(*ends))
    left_out = {"units": frozenset()} if part == "units" else {"registers": 0}
    assert area_with(missing_crosspoints=gaps) == pytest.approx(area_with(**left_out), rel=0.02)
    assert area_with(missing_crosspoints=gaps) < 0.8 * area_with()


def test_every_event_takes_energy():
    hardware = priced(memory_bytes=8192, banks=4)
    more = [replace(RUN, **{name: count + 1}) for name, count in vars(RUN).items() if isinstance(count, int)]
    more = [replace(run, cycles=run.cycles + run.idle_cycles - RUN.idle_cycles) for run in more]
    more += [
        replace(RUN, link_transfers=(51, 10)),
        replace(RUN, operations={**RUN.operations, ("sel", 1): 1}),
    ]
    assert min(sum(hardware.energy(run).values()) for run in more) > sum(hardware.energy(RUN).values())


def test_a_long_link_and_a_large_unit_take_more_energy():
    ring, idle = build_array(1, 4, "ring", latencies="realistic"), Activity(0, {}, 0, 0, (), 0, 0)
    closing, short = (
        energy(ring, replace(idle, link_transfers=counts))["links"] for counts in [(1, 0), (0, 1)]
    )
    assert closing > short
    units = [
        energy(ring, replace(idle, operations={(unit, 64): 1}))["units"]
        for unit in ("add", "fadd", "fmul_fadd")
    ]
    assert units == sorted(set(units))


def test_power_at_a_rate_counts_the_idle_time():
    hardware = priced()
    assert hardware.power_mw(30, 10) == hardware.power_mw(30, 10, rate_hz=1e6) == 3
    assert hardware.power_mw(30, 10, rate_hz=1e3) == pytest.approx(0.03 + 0.99 * hardware.leakage_mw)


def test_the_sram_model_meets_its_sources():
    assert sram(16384, 32, 2, load_table("sky130")).area_um2 == pytest.approx(419_463, rel=0.01)
    one, two = (sram(8 << 15, 32, ports, default_table()).area_um2 for ports in (1, 2))
    assert one == pytest.approx(0.043 * (8 << 15), rel=0.05) and two > 1.9 * one


def test_a_users_table(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(re.sub(r"sram_bit_um2: .*", "sram_bit_um2: 8.6e-2", TABLE))
    assert Hardware(priced().array, load_table(path)).memory_area_mm2 == pytest.approx(
        2 * priced().memory_area_mm2
    )
    assert table_yaml(default_table()) == TABLE
    for text in as_saved(TABLE):
        path.write_bytes(text.encode())
        assert load_table(path) == default_table()


def test_a_table_of_the_released_form_is_upgraded(tmp_path, caplog):
    old = Hardware(priced().array, load_table(RELEASED))
    assert "dse calibrate" in caplog.text and set(old.basis.values()) == {"estimated"}
    assert old.table.parts["multiplier"].delay_ns["32_bits"] == pytest.approx(1)
    doubled = re.sub(
        r"(area_um2|clock_ns): ([\d.]+)", lambda at: f"{at[1]}: {2 * float(at[2])}", RELEASED.read_text()
    )
    (tmp_path / "doubled.yaml").write_text(doubled)
    new = Hardware(old.array, load_table(tmp_path / "doubled.yaml"))
    assert (new.area_mm2, new.clock_ns) == pytest.approx((2 * old.area_mm2, 2 * old.clock_ns))
    assert new.energy(RUN)["units"] == pytest.approx(old.energy(RUN)["units"])


def test_mistakes_in_a_table(tmp_path):
    head = "clock_ns: 1\nunsized_memory_bytes: 1KB\nparts:\n"
    texts = [TABLE.replace("  counters:", "  countrs:"), TABLE.replace("volts: ", "volts: -"), "name: mine"]
    texts += [re.sub(r"select: [\d.]+, ", "", TABLE, count=1), head + "  int_add: {}"]
    assert [re.sub(r":\d+", "", message(load_table, tmp_path / "t.yaml", text)) for text in texts] == [
        "t.yaml: parts.countrs: unknown key 'countrs'; did you mean 'counters'?",
        "t.yaml: volts: expected a number from 0 to 1e+12, not '-0.7'",
        "t.yaml: key 'volts' is missing",
        "t.yaml: parts.crossbar.area_um2: key 'select' is missing",
        "t.yaml: parts: part 'int_multiply' is missing",
    ]
    fuzz(load_table, tmp_path / "t.yaml", TABLE, rounds=100)
