"""Tiles with missing crosspoints or few configuration words, from the file to the RTL."""

from dataclasses import replace

import pytest
import yaml

from arch_space.build import build_array
from arch_space.cost import area
from arch_space.files import array_yaml, parse_array
from arch_space.spec import REGISTERS, UNIT
from neura import flow, kernels
from neura.errors import Mismatch
from neura.execution.simulator import simulate
from neura.flow.on_rtl import rtl_check
from neura.mapping.conformance import CASES
from neura.mapping.legality import faults
from neura.mapping.mapper import map_graph
from neura.options import CompileOptions, KernelSource, MapOptions
from userfiles.documents import Mistake

FULL = build_array(
    2, 2, registers=8, word_bits=32, floating_point="none", dividers="none", multipliers="none"
)
OVERRIDES = """\
- {tile_x: 0, tile_y: 0, missing_crosspoints: [{from: [1, 0], to: [0, 1]}, {from: unit, to: Registers}]}
- {tile_x: 1, tile_y: 0, missing_crosspoints: [{from: [0, 0], to: unit}, {from: registers, to: [1, 1]}]}
- {tile_x: 1, tile_y: 1, ctrl_mem_items: 4}
"""
TWO_LOOPS = """
void kernel(int a[64], int b[64]) {
  for (int i = 0; i < 64; i++) b[i] = ((a[i] ^ 5) + (a[i] >> 2)) | 64;
  for (int i = 0; i < 64; i++) a[i] = ((b[63 - i] & 77) - (b[63 - i] << 3)) ^ 9;
}
"""


def overridden(text):
    content = yaml.safe_load(array_yaml(FULL))
    return parse_array(content | {"tile_overrides": content["tile_overrides"] + yaml.safe_load(text)})


PRUNED = overridden(OVERRIDES)


def test_a_file_holds_them():
    assert PRUNED.tiles[0].missing_crosspoints == {((1, 0), (0, 1)), (UNIT, REGISTERS)}
    assert [tile.config_words for tile in PRUNED.tiles] == [None, None, None, 4]
    assert parse_array(yaml.safe_load(array_yaml(PRUNED))) == PRUNED


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("ctrl_mem_items: 21", "is more than the array's 20"),
        ("missing_crosspoints: [{from: [1, 1], to: unit}]", r"has no crosspoint from \(1, 1\) to unit"),
    ],
)
def test_a_file_cannot_name_what_is_not_there(keys, cause):
    with pytest.raises(Mistake, match=cause):
        overridden(f"- {{tile_x: 0, tile_y: 0, {keys}}}")


def test_they_cost_less():
    full, pruned = area(FULL), area(PRUNED)
    assert pruned["crossbars"] < full["crossbars"] and pruned["configuration"] < full["configuration"]


@pytest.mark.parametrize(
    ("case", "fault"),
    [
        ("missing crosspoints", "has no crosspoint from unit to registers"),
        ("tiles with few words", "II 2 does not fit a tile with 1 configuration words"),
    ],
)
def test_a_mapping_for_whole_tiles_is_illegal_on_them(case, fault):
    graph, array, _ = CASES[case]
    mapping = map_graph(graph, build_array(2, 2), MapOptions()).mapping
    assert fault in faults(graph, array, mapping)[0]


def test_no_bitstream_uses_what_is_missing():
    outcome = flow.run(kernels.bundled("histogram"), FULL, CompileOptions(unroll=4))
    for change, cause in (
        ({"missing_crosspoints": frozenset({(UNIT, REGISTERS)})}, "has no crosspoint"),
        ({"config_words": 1}, "has 1 configuration words"),
    ):
        array = replace(FULL, tiles=tuple(replace(tile, **change) for tile in FULL.tiles))
        with pytest.raises(Mismatch, match=cause):
            simulate(replace(outcome.program, array=array), outcome.kernel.inputs)


def test_phases_within_and_beyond_a_tiles_words_run_on_the_rtl(tmp_path):
    (path := tmp_path / "two.c").write_text(TWO_LOOPS)
    outcome = flow.run(KernelSource(path), PRUNED, CompileOptions(unroll=1))
    uses_it = [3 in phase.mapped.mapping.tiles for phase in outcome.phases]
    assert outcome.evaluation.verified and any(uses_it) and not all(uses_it)
    assert rtl_check(outcome).run().fault == ""
