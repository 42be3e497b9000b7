import random
from dataclasses import replace

import pytest
from support import ROOT
from support.documents import as_saved, fuzz, message

from arch_space.activity import Activity
from arch_space.build import MEMORY_TILES, PLACEMENTS, build_array
from arch_space.cost import area, energy
from arch_space.spec import Link, Tile
from arch_space.technology import DEFAULT_TABLE, default_table, load_table
from arch_space.topology import TOPOLOGIES
from arch_space.units import UNITS

SMALL = build_array(
    *(1, 2, "mesh", 8),
    config_words=4,
    memory_tiles="left",
    memory_bytes=8192,
    multipliers="one_tile",
    dividers="none",
    floating_point="none",
    word_bits=32,
)
RUN = Activity(100, {("mul", 32): 50, ("add", 32): 50}, 100, 10, (50, 10), 20, 20)
TABLE = DEFAULT_TABLE.read_text(encoding="utf-8")


def total(array):
    return sum(area(array).values())


def worked(heading):
    """The last column of the table under a heading of the docs."""
    section = (ROOT / "docs/cost.md").read_text(encoding="utf-8").split(f"### {heading}\n")[1].split("\n#")[0]
    rows = [line.strip("|").split("|") for line in section.splitlines() if line.startswith("|")][2:]
    return {row[0].strip(): float(row[-1].replace(",", "")) for row in rows}


def test_the_worked_example():
    for heading, parts, scale in (("Its area", area(SMALL), 1e6), ("Its energy", energy(SMALL, RUN), 1e3)):
        computed = {
            name: value * scale for name, value in (parts | {"total": sum(parts.values())}).items() if value
        }
        assert computed == pytest.approx(worked(heading), abs=0.051)


def random_parameters(rng):
    return {
        "rows": rng.randint(1, 6),
        "columns": rng.randint(1, 6),
        "topology": rng.choice(list(TOPOLOGIES)),
        "registers": rng.randint(0, 40),
        "memory_tiles": rng.choice(list(MEMORY_TILES)),
        "word_bits": rng.choice([8, 16, 32, 64]),
        "latencies": rng.choice(["unit", "realistic"]),
        **{name: rng.choice(list(PLACEMENTS)) for name in ("multipliers", "dividers", "floating_point")},
    }


def test_adding_a_tile_link_register_or_unit_raises_area():
    rng = random.Random(0)
    for _ in range(500):
        parameters = random_parameters(rng)
        array = build_array(**parameters)
        at, other = rng.randrange(len(array.tiles)), rng.randrange(len(array.tiles))
        tile = array.tiles[at]
        richer = [replace(tile, registers=tile.registers + 1)]
        richer += [replace(tile, units=tile.units | {unit}) for unit in UNITS - tile.units]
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
        ("memory_tiles", ["left", "left_top", "border", "all"], "scratchpad"),
        ("memory_bytes", [1024, 1025, None], "scratchpad"),
        ("load_latency", [1, 2], "units"),
        ("latencies", ["unit", "realistic"], "units"),
        ("word_bits", [8, 16, 32, 64], "units"),
        ("float_bits", [32, 64], "units"),
        *(
            (name, ["none", "one_tile", "one_column", "checkerboard", "all"], "units")
            for name in ("multipliers", "dividers", "floating_point", "fmath")
        ),
    ],
)
def test_no_hardware_parameter_is_free(name, values, part):
    areas = [area(build_array(**{name: value}))[part] for value in values]
    assert areas == sorted(set(areas))


def test_a_long_link_and_a_wide_operation_take_more_energy():
    ring = build_array(1, 4, "ring", word_bits=32, float_bits=32)
    idle = Activity(0, {}, 0, 0, (), 0, 0)
    closing, short = (
        energy(ring, replace(idle, link_transfers=counts))["links"] for counts in [(1, 0), (0, 1)]
    )
    assert (closing, short) == pytest.approx((0.0015, 0.0005))
    fused = [replace(idle, operations={("fmul_fadd", bits): 1000}) for bits in (32, 64)]
    assert [energy(build_array(), run)["units"] for run in fused] == pytest.approx([52.0, 157.55])


def test_a_users_table(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(
        TABLE.replace("area_um2: 6351", "area_um2: 7.351e3").replace("clock_ns: 1", "clock_ns: 2")
    )
    table = load_table(path)
    assert area(SMALL, table)["units"] - area(SMALL)["units"] == pytest.approx(0.001)
    assert energy(SMALL, RUN, table)["leakage"] == pytest.approx(2 * energy(SMALL, RUN)["leakage"])
    for text in as_saved(TABLE):
        path.write_bytes(text.encode())
        assert load_table(path) == default_table()


def test_every_bundled_part_has_a_source():
    assert all(part.source for part in default_table().parts.values())


def test_mistakes_in_a_table(tmp_path):
    head = "clock_ns: 1\nunsized_memory_bytes: 1KB\nparts:\n"
    texts = [head + "  int_ad: {}", head + "  int_add: {}", head + "  int_add: {area_um2: -1}", "name: mine"]
    assert [message(load_table, tmp_path / "t.yaml", text) for text in texts] == [
        "t.yaml:4: parts.int_ad: unknown part 'int_ad'; did you mean 'int_add'?",
        "t.yaml:3: parts: part 'int_multiply' is missing",
        "t.yaml:4: parts.int_add.area_um2: expected a number from 0 to 1e+09, not '-1'",
        "t.yaml:1: key 'clock_ns' is missing",
    ]
    fuzz(load_table, tmp_path / "t.yaml", TABLE, rounds=200)
