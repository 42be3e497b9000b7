import re
from itertools import product

import networkx as nx
import pytest
from support import ROOT

from arch_space.build import MEMORY_TILES, PLACEMENTS, build_array
from arch_space.units import Timing
from userfiles.errors import InputError

SIZES = [*product(range(1, 6), repeat=2), (32, 32), (3, 32)]


def snake(rows, columns):
    order = []
    for y in range(rows):
        row = [(x, y) for x in range(columns)]
        order += row[::-1] if y % 2 else row
    return nx.cycle_graph(order)


def two_hop_path(length):
    return nx.power(nx.path_graph(length), 2)


INDEPENDENT = {
    "mesh": lambda rows, columns: nx.grid_2d_graph(columns, rows),
    "king_mesh": lambda rows, columns: nx.strong_product(nx.path_graph(columns), nx.path_graph(rows)),
    "torus": lambda rows, columns: nx.cartesian_product(nx.cycle_graph(columns), nx.cycle_graph(rows)),
    "ring": snake,
    "two_hop_mesh": lambda rows, columns: nx.cartesian_product(two_hop_path(columns), two_hop_path(rows)),
}


def wires(array):
    places = [(tile.x, tile.y) for tile in array.tiles]
    return [(places[link.source], places[link.target]) for link in array.links]


@pytest.mark.parametrize("topology", INDEPENDENT)
def test_links_equal_an_independent_construction(topology):
    for rows, columns in SIZES:
        wanted = [(a, b) for a, b in INDEPENDENT[topology](rows, columns).to_directed().edges if a != b]
        assert sorted(wires(build_array(rows, columns, topology))) == sorted(wanted)


@pytest.mark.parametrize("topology", INDEPENDENT)
def test_the_drawing_in_the_docs_shows_the_links(topology):
    page = (ROOT / "docs/architectures.md").read_text(encoding="utf-8")
    drawing = re.search(rf"### `{topology}`.*?```mermaid(.*?)```", page, re.S)[1]
    chains = [line.split("---") for line in drawing.replace(";", "\n").splitlines() if "---" in line]
    drawn = {frozenset(map(str.strip, pair)) for chain in chains for pair in nx.utils.pairwise(chain)}
    built = {
        frozenset("abcdefghi"[3 * y + x] for x, y in wire) for wire in wires(build_array(3, 3, topology))
    }
    assert drawn == built


def test_links_are_numbered_by_tile_then_west_east_north_south():
    assert wires(build_array(3, 3))[10:14] == [((1, 1), to) for to in [(0, 1), (2, 1), (1, 0), (1, 2)]]


def picture(array, unit):
    marks = "".join("#" if unit in tile.units else "." for tile in array.tiles)
    return " ".join(marks[at : at + array.columns] for at in range(0, len(marks), array.columns))


def test_where_memory_and_units_go():
    assert {name: picture(build_array(3, 4, memory_tiles=name), "mem") for name in MEMORY_TILES} == {
        "left": "#... #... #...",
        "left_top": "#### #... #...",
        "border": "#### #..# ####",
        "all": "#### #### ####",
    }
    assert {name: picture(build_array(3, 4, multipliers=name), "mul") for name in PLACEMENTS} == {
        "all": "#### #### ####",
        "checkerboard": ".#.# #.#. .#.#",
        "one_column": "..#. ..#. ..#.",
        "one_tile": ".... ..#. ....",
        "none": ".... .... ....",
    }


def test_float_division_and_math_exist_unless_one_of_their_placements_is_none():
    for (rows, columns), floats, other in product(SIZES[:25], PLACEMENTS, PLACEMENTS):
        array = build_array(rows, columns, floating_point=floats, dividers=other, fmath=other)
        for unit in ("fdiv", "fmath"):
            assert ("#" in picture(array, unit)) == ("none" not in (floats, other))


def test_latencies():
    array = build_array(latencies="realistic", load_latency=3, link_latency=2)
    assert [array.timing(unit) for unit in ("add", "mul", "div", "mem", "mem_indexed")] == [
        *(Timing(1), Timing(2), Timing(8, pipelined=False), Timing(3), Timing(3))
    ]
    assert {link.latency for link in array.links} == {2}


def test_a_misspelt_name():
    with pytest.raises(InputError, match=r"^unknown topology 'tours'; did you mean 'torus'\?$"):
        build_array(topology="tours")
