"""The arithmetic units, run as Verilog, against NumPy and against the machine's own meanings."""

import shutil
import subprocess
from functools import cache, partial

import numpy as np
import pytest
from support.unit_bench import FLOATS, Bench, as_floats, differences_from_numpy, forms, operands_for

from arch_space.build import build_array
from arch_space.datapath import KINDS, UnitBlock
from arch_space.pipelines import balanced_stages, step_delays
from arch_space.units import UNITS, Timing
from neura.execution.arithmetic import compute
from neura.ir.encoding import Code
from neura.ir.opcodes import OPCODES, runs
from neura.mapping.timing import latency
from neura.rtl.units import unit_for, units_of
from neura.rtl.units.pipeline import Pipeline


def block(kind, word_bits, float_bits, cycles, iterative=False, units=None):
    served = frozenset(units or KINDS[kind]) | ({"add"} if kind == "multiplier" else set())
    return UnitBlock(kind, served, word_bits, float_bits, cycles, iterative)


# With 20 cycles there is a register after every step.
BLOCKS = [
    *(block("alu", 64, 64, 1), block("alu", 8, 32, 20)),
    *(block("multiplier", 64, 0, 2), block("multiplier", 16, 0, 20)),
    *(block("divider", 64, 0, 20, True), block("divider", 8, 0, 64, True), block("divider", 8, 0, 20)),
    *(
        block("float_arithmetic", 16, 32, 20),
        block("float_arithmetic", 64, 64, 1, units={"fadd", "fmul_fadd"}),
    ),
    *(block("float_divider", 32, 64, 30, True), block("float_divider", 32, 32, 3)),
    *(block("float_comparator", 64, 64, 2), block("float_comparator", 64, 32, 1, units={"cmp"})),
    *(block("float_converter", 64, 64, 20), block("float_converter", 16, 32, 1)),
]
each_unit = pytest.mark.parametrize("number", range(len(BLOCKS)), ids=lambda number: BLOCKS[number].kind)


@cache
def bench_of(number):
    return Bench(unit_for(BLOCKS[number]))


@each_unit
def test_a_unit_gives_each_meaning_for_any_operands(number):
    bench, rng = bench_of(number), np.random.default_rng(number)
    for name, bits, source_bits in forms(bench.unit):
        mode, *operands = operands_for(rng, name, bits, source_bits, 200)
        found = bench.run(name, bits, source_bits, mode, *operands)
        meaning = partial(compute, int(Code[name.upper()]))
        rows = zip(*(column.tolist() for column in (mode, *operands)), strict=True)
        wanted = np.array([meaning(how, bits, source_bits, *words) for how, *words in rows])
        differs = found != wanted
        if OPCODES[Code[name.upper()]].gives == "float" and bits in FLOATS:
            differs &= ~(np.isnan(as_floats(found, bits)) & np.isnan(as_floats(wanted, bits)))
        assert not differs.any(), (name, bits, source_bits, [hex(each[differs][0]) for each in operands])


@pytest.mark.parametrize("number", [at for at, one in enumerate(BLOCKS) if one.kind.startswith("float")])
def test_a_floating_point_unit_equals_numpy(number):
    bench, rng = bench_of(number), np.random.default_rng(number)
    for form in forms(bench.unit):
        assert list(differences_from_numpy(bench, *form, *operands_for(rng, *form, 1500))) == [], form


@pytest.mark.skipif(not shutil.which("verilator"), reason="Verilator is not installed")
@each_unit
def test_the_verilog_is_clean(number, tmp_path):
    (tmp_path / "unit.v").write_text(bench_of(number).verilog)
    done = subprocess.run(
        ["verilator", "--lint-only", "unit.v"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_each_operation_of_a_tile_is_in_one_unit_that_has_its_latency():
    rng, names = np.random.default_rng(0), sorted(UNITS)
    pure = [one for one in OPCODES[: Code.UREM + 1] if one.name not in ("constant", "math")]
    for _ in range(50):
        array = build_array(
            latencies={name: Timing(int(rng.integers(1, 6)), rng.random() < 0.5) for name in names}, lanes=2
        )
        units = frozenset(name for name in names if rng.random() < 0.7)
        built = [(name, unit.cycles) for unit in units_of(units, array) for name in unit.operations]
        placed = {one.name: "cast" if one.units == ("type_conv",) else one.name for one in pure}
        wanted = [(name, latency(op, array)) for name, op in placed.items() if runs(units, op)]
        assert sorted(built) == sorted(wanted)


def test_registers_go_where_they_balance_the_stages():
    assert balanced_stages([400, 300, 700, 100, 350], 3) == [0, 0, 1, 2, 2, 2]
    assert balanced_stages([400, 300, 700], 9) == [0, 0, 1, 8]


def test_the_cost_model_knows_each_blocks_steps():
    floats = [
        block("float_arithmetic", 8, 64, 1, units=names.split()) for names in ("fmul", "fadd", "fadd_fadd")
    ]
    packed = [block(kind, 32, 0, 1)._replace(lanes=4) for kind in ("dot_product", "packed_alu")]
    for one in (one for one in (*BLOCKS, *floats, *packed) if not one.iterative):
        unit_for(one).describe(pipeline := Pipeline())
        assert tuple(pipeline.delays[1:]) == step_delays(one), one
