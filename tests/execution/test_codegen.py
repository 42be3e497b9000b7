import re
from collections import Counter

import numpy as np
import pytest
import yaml
from support import SHARED, needs_shared
from support.graphs_by_hand import TRUE, Builder, dot_product, i32, mapped

from arch_space.build import build_array
from arch_space.topology import TOPOLOGIES
from neura.codegen.generate import generate
from neura.codegen.ports import port_names
from neura.codegen.text import assembly_text, yaml_text
from neura.ir import F32, I1, I32, Address, Const, Global

ARRAY = build_array()
STEPS = {"NORTH": (0, 1), "SOUTH": (0, -1), "EAST": (1, 0), "WEST": (-1, 0)}
OPERAND = r"\[[^\]]+\](?:\.\d)?"
ASSEMBLY_LINE = re.compile(
    r"|# Compiled II: \d+|PE\(\d+,\d+\):|\{|\} \(idx_per_ii=\d+\)"
    rf"|  [A-Z_]+(, {OPERAND})*( -> {OPERAND}(, {OPERAND})*)? \(t=\d+, inv_iters=\d+\)( # .*)?"
)


def operations(text):
    for core in yaml.safe_load(text)["array_config"]["cores"]:
        for instruction in core["entries"][0]["instructions"]:
            for operation in instruction["operations"]:
                yield (core["column"], core["row"]), instruction["index_per_ii"], operation


def names(operation, key):
    return [operand["operand"] for operand in operation.get(key, [])]


def paths(node, path=""):
    if isinstance(node, dict):
        return {found for key, child in node.items() for found in paths(child, f"{path}/{key}")}
    return (
        set().union(*(paths(child, path) for child in node))
        if isinstance(node, list)
        else {(path, type(node))}
    )


@pytest.fixture(scope="module")
def program():
    return generate(*mapped(dot_product(8), ARRAY), ARRAY)


def test_what_a_tile_sends_its_neighbour_receives_in_the_next_cycle(program):
    sent, received = set(), set()
    for (x, y), slot, operation in operations(yaml_text(program)):
        assert divmod(operation["time_step"], program.ii) == (operation["invalid_iterations"], slot)
        for dx, dy in (STEPS[name] for name in names(operation, "dst_operands") if name in STEPS):
            sent.add(((x, y), (x + dx, y + dy), (slot + 1) % program.ii))
        for dx, dy in (STEPS[name] for name in names(operation, "src_operands") if name in STEPS):
            received.add(((x + dx, y + dy), (x, y), slot))
    assert sent
    assert sent == received


def test_assembly_and_yaml_hold_the_same_instructions(program):
    assembly = assembly_text(program)
    assert all(ASSEMBLY_LINE.fullmatch(line) for line in assembly.splitlines())
    listed = Counter((one["opcode"], str(one["time_step"])) for _, _, one in operations(yaml_text(program)))
    assert Counter(re.findall(r"  (\w+).*\(t=(\d+)", assembly)) == listed
    assert listed.total() == len(program.instructions) + len(program.moves)


@needs_shared
def test_the_formats_are_upstreams(program):
    sample = SHARED / "upstream/codegen/gemv/generated-instructions"
    assert all(map(ASSEMBLY_LINE.fullmatch, sample.with_suffix(".asm").read_text().splitlines()))
    theirs, ours = (
        paths(yaml.safe_load(text)) for text in (sample.with_suffix(".yaml").read_text(), yaml_text(program))
    )
    assert theirs <= ours
    assert {path.rsplit("/", 1)[1] for path, _ in ours - theirs} == {
        "type",
        "strides",
        "iteration_type",
        "result",
    }


def test_every_immediate_buffer_and_attribute_is_kept():
    build = Builder("a", "b")
    build.function.globals['t"é'] = Global(bytes(64), np.dtype(np.float32))
    index, flag, _ = build.counter(TRUE, 9, 0, -3, iterationType="decrement", restart=True)
    loaded = build.value("load_indexed", F32, Address('t"é'), index, strides=(4,), offset=8)
    small = build.value("fcmp", I1, Const.of(F32, 0.1), loaded, cmpType="ogt")
    build.store(build.value("sel", I32, small, i32(-7), build.load(0, index)), 1, index)
    array = build_array(load_latency=2)
    program = generate(*mapped(build.return_after(flag), array), array)
    by_id = {one["id"]: one for _, _, one in operations(yaml_text(program))}
    immediates = [[name for name in names(by_id[n], "src_operands") if name[0] in "#a@"] for n in range(6)]
    assert immediates == [["#1", "#9", "#0", "#-3"], ['@t"é'], ["#0.1"], ["arg0"], ["#-7"], ["arg1"]]
    assert by_id[0].items() >= {"iteration_type": "decrement", "restart": True}.items()
    assert by_id[1].items() >= {"type": "f32", "strides": [4], "offset": 8, "latency": 2}.items()
    assert by_id[2].items() >= {"opcode": "FCMP_OGT", "type": "i1", "source_type": "f32"}.items()
    assert re.search(r"FCMP_OGT, \[#0\.1\], .* # type=i1 source_type=f32\n", assembly_text(program))


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize("size", [(2, 2), (3, 3), (1, 3), (4, 5)])
def test_a_tiles_ports_have_different_names(topology, size):
    array = build_array(*size, topology)
    ports = list(zip(array.links, port_names(array), strict=True))
    assert len({(link.source, leaves) for link, (leaves, _) in ports}) == len(ports)
    assert len({(link.target, enters) for link, (_, enters) in ports}) == len(ports)


@pytest.mark.parametrize(
    ("topology", "target", "expected"),
    [("torus", 3, ("WEST", "EAST")), ("king_mesh", 5, ("NORTHEAST", "SOUTHWEST")), ("two_hop_mesh", 2, None)],
)
def test_ports_beyond_the_mesh(topology, target, expected):
    array = build_array(4, 4, topology)
    (number,) = (n for n, link in enumerate(array.links) if (link.source, link.target) == (0, target))
    assert port_names(array)[number] == (expected or (f"LINK{number}", f"LINK{number}"))
