import random
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from support import SHARED, needs_shared
from support.documents import as_saved, fuzz, message

from arch_space.build import MEMORY_TILES, PLACEMENTS, build_array
from arch_space.files import array_yaml, load_array, parse_array
from arch_space.spec import Array, Link, Tile
from arch_space.topology import TOPOLOGIES
from arch_space.units import Timing
from userfiles.errors import InputError

FILE = """\
per_cgra_defaults:
  rows: 2
  columns: 2
  ctrl_mem_items: 10
  base_topology: king_mesh
  word_bits: 32
  memory: {capacity: 2048}
  latencies: {mul: 2, div: {cycles: 5, pipelined: false}}
tile_defaults:
  num_registers: 8
  fu_types: [add, mul]
link_defaults: {latency: 1, bandwidth: 32}
tile_overrides:
  - {tile_x: 1, tile_y: 0, existence: false}
  - {tile_x: 0, tile_y: 1, fu_types: [mem], num_registers: 16}
link_overrides:
  - {src_tile_x: 0, src_tile_y: 0, dst_tile_x: 1, dst_tile_y: 1, existence: false}
  - {src_tile_x: 1, src_tile_y: 1, dst_tile_x: 0, dst_tile_y: 0, latency: 3}
"""
ARITHMETIC = frozenset({"add", "mul"})
ARRAY = Array(
    rows=2,
    columns=2,
    tiles=(Tile(0, 0, ARITHMETIC, 8), Tile(0, 1, frozenset({"mem"}), 16), Tile(1, 1, ARITHMETIC, 8)),
    links=(Link(0, 1), Link(1, 2), Link(1, 0), Link(2, 1), Link(2, 0, 3)),
    config_words=10,
    timings=(("div", Timing(5, pipelined=False)), ("mul", Timing(2))),
    word_bits=32,
    memory_bytes=2048,
)
RESPELT = [
    ("king_mesh", "King-Mesh"),
    ("king_mesh", '"king mesh "'),
    ("per_cgra_defaults", "cgra_defaults"),
    ("items: 10", "items: 1e1"),
    ("items: 10", "items: 010"),
    ("items: 10", "items: 10.0"),
    ("rows: 2", 'rows: "2"'),
    ("2048", "2 KiB"),
    ("[add, mul]", "[ADD, Mul,]"),
    ("existence: false", "existence: No"),
    ("link_defaults: {latency: 1, bandwidth: 32}", "link_defaults:"),
    ("{tile_x: 0, tile_y: 1,", "{<<: {tile_x: 0, tile_y: 0}, tile_y: 1,"),
    ("rows: 2\n  columns: 2", "rows: &side 2\n  columns: *side"),
]


@pytest.mark.parametrize(
    "text", [FILE, *as_saved(FILE), *(FILE.replace(*change) for change in RESPELT)], ids=lambda _: ""
)
def test_everyday_spellings(tmp_path, text):
    path = tmp_path / "mon réseau.yaml"
    path.write_bytes(text.encode())
    assert load_array(path) == ARRAY


def test_a_written_array_reads_back_with_the_same_link_ids(tmp_path):
    rng, path = random.Random(0), tmp_path / "a.yaml"
    arrays = [ARRAY, build_array(32, 32, "two_hop_mesh", multipliers="checkerboard")]
    for _ in range(60):
        array = build_array(
            *(rng.randint(1, 5), rng.randint(1, 5), rng.choice(list(TOPOLOGIES)), rng.randint(0, 40)),
            link_latency=rng.randint(1, 2),
            load_latency=rng.randint(1, 2),
            latencies=rng.choice(["unit", "realistic"]),
            memory_tiles=rng.choice(list(MEMORY_TILES)),
            floating_point=rng.choice(list(PLACEMENTS)),
        )
        arrays += [array, replace(array, links=tuple(rng.sample(array.links, len(array.links) // 2)))]
    for array in arrays:
        path.write_text(array_yaml(array))
        assert load_array(path) == array
    assert all(parse_array(yaml.safe_load(array_yaml(one, portable=True))) == one for one in arrays[::7])


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_a_written_array_names_its_topology(topology):
    text = array_yaml(build_array(topology=topology))
    content = yaml.safe_load(text)
    assert (content["per_cgra_defaults"]["base_topology"], content["link_overrides"]) == (topology, [])


def as_upstream_builds(content):
    """Its tiles and links, by upstream's rules and with its defaults."""
    shape, defaults = content["per_cgra_defaults"], content["tile_defaults"]
    last_x, last_y, topology = shape["columns"] - 1, shape["rows"] - 1, shape["base_topology"]
    tiles = {(x, y): dict(defaults) for x in range(last_x + 1) for y in range(last_y + 1)}
    for change in content["tile_overrides"]:
        at, given = (change["tile_x"], change["tile_y"]), {"num_registers": 4} | change
        tiles[at] |= {key: given[key] for key in ("fu_types", "num_registers") if given.get(key)}
        if not change["existence"]:
            del tiles[at]
    links = {
        ((x, y), (to_x, to_y)): content["link_defaults"]["latency"]
        for x, y in tiles
        for to_x, to_y in tiles
        if (x - to_x) ** 2 + (y - to_y) ** 2 in ((1, 2) if topology == "king_mesh" else (1,))
        and (topology != "ring" or x in (0, last_x) or y in (0, last_y))
    }
    for change in content["link_overrides"]:
        wire = tuple((change[f"{end}_tile_x"], change[f"{end}_tile_y"]) for end in ("src", "dst"))
        links[wire] = change.get("latency", 1)
        if not change["existence"]:
            del links[wire]
    return {at: (set(tile["fu_types"]), tile["num_registers"]) for at, tile in tiles.items()}, links


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_upstream_builds_the_same_array_from_a_portable_file(topology):
    array = build_array(4, 5, topology, link_latency=2)
    odd = (replace(array.tiles[0], registers=0), replace(array.tiles[1], units=frozenset({"load"})))
    for one in (array, replace(array, tiles=(*odd, *array.tiles[2:]))):
        content, places = yaml.safe_load(array_yaml(one, portable=True)), [(t.x, t.y) for t in one.tiles]
        assert parse_array(content) == one
        assert as_upstream_builds(content) == (
            {(tile.x, tile.y): (tile.units - {"fmath", "load"}, tile.registers) for tile in one.tiles},
            {(places[link.source], places[link.target]): 2 for link in one.links},
        )


@needs_shared
def test_upstreams_files():
    folder = SHARED / "upstream/arch"
    assert load_array(folder / "architecture.yaml") == build_array(fmath="none")
    assert load_array(folder / "architecture_king_mesh.yaml") == build_array(
        topology="king_mesh", fmath="none"
    )
    assert "counter" in load_array(folder / "architecture_with_counter.yaml").tiles[5].units
    assert len(load_array(folder / "custom_arch_with_removed_tiles.yaml").tiles) == 14
    with pytest.raises(InputError, match="describes 2x2 arrays"):
        load_array(folder / "arch_spec_example.yaml")


GRID = "per_cgra_defaults: {rows: 1, columns: 2}\n"
LINK = "link_overrides: [{src_tile_x: 0, src_tile_y: 0, dst_tile_y: 0, dst_tile_x: "
REMOVE = "{tile_x: 1, tile_y: 0, existence: false}"
BOMB = "a: &a [x, x]\n" + "".join(
    f"{b}: &{b} [{f'*{a}, ' * 9}]\n" for a, b in zip("abcdefg", "bcdefgh", strict=True)
)
MISTAKES = [
    "",
    "- 1",
    "a: [1\nb: 2",
    "a:\n\tb: 2",
    "a: 1\nb: \x01",
    "a:\xa01\nb: 2",
    "```yaml\na: 1\n```",
    "a: 1\n---\nb: 1",
    "a: 1\na: 2",
    "[a]: 1",
    "a: &a [*a]",
    "<<: 1",
    "[" * 20 + "]" * 20,
    BOMB,
    "#" * 2**23,
    "é: 1".encode("latin-1"),
    "tile_defaults: {}",
    GRID + "tile_default: {}",
    GRID + "cgra_defaults: {}",
    GRID + "multi_cgra_defaults: {rows: 2}",
    GRID + "tile_overrides: [{cgra_x: 1, tile_x: 0, tile_y: 0}]",
    GRID + "tile_overrides: [{tile_x: 0}]",
    GRID + "tile_overrides: {tile_x: 0}",
    GRID + "tile_overrides: [{tile_x: 2, tile_y: 0}]",
    GRID + "tile_overrides: [{tile_x: 0, tile_y: 0, existence: maybe}]",
    GRID + f"tile_overrides:\n- {REMOVE}\n- {{tile_x: 1, tile_y: 0}}",
    GRID + f"tile_overrides: [{REMOVE}, {REMOVE.replace('1', '0')}]",
    GRID + LINK + "0}]",
    GRID + LINK + f"1}}]\ntile_overrides: [{REMOVE}]",
    GRID + "tile_defaults:\n  fu_types:\n  - add\n  - shifts",
    GRID + "tile_defaults: {fu_types: [[add]]}",
    "per_cgra_defaults: {base_topology: kingmash}",
    "per_cgra_defaults: {rows: 33}",
    "per_cgra_defaults: {word_bits: 24}",
    "per_cgra_defaults: {memory: {capacity: lots}}",
    "per_cgra_defaults: {latencies: {mul: 0}}",
    "per_cgra_defaults: {latencies: {mul: 2, Mul: 3}}",
]


def test_messages(tmp_path):
    found = [message(load_array, tmp_path / "a.yaml", text) for text in MISTAKES]
    assert found == Path(__file__).with_name("file_messages.txt").read_text(encoding="utf-8").splitlines()


def test_paths_that_are_not_files(tmp_path):
    for path, cause in ((tmp_path, "not a file"), (tmp_path / "a.yaml", "no such file or directory")):
        with pytest.raises(InputError) as caught:
            load_array(path)
        assert str(caught.value) == f"{path}: {cause}"


def test_damaged_files(tmp_path):
    fuzz(load_array, tmp_path / "a.yaml", FILE, rounds=1500)
