import pickle
import random

import pytest
from support.mlir import FLATTEN, function_in, names_in, optimised, run, simulated, state_for

from arch_space.build import build_array
from neura.execution import dataflow
from neura.ir import Value
from neura.ir.opcodes import MAX_ROUTED_OPERANDS
from neura.mlir.text import function_text
from neura.passes.pipelines import baseline

STEP = """
  %seen = neura.load_indexed %p[%zero : i32] memref<1xi32> : i32
  %next = "neura.add"(%seen) {rhs_value = 3 : i32} : (i32) -> i32
  neura.store_indexed %next to %p[%zero : i32] memref<1xi32> : i32
  %more = "neura.icmp"(%next, %n) <{cmpType = "slt"}> : (i32, i32) -> i1
"""
DOUBLE = '%twice = "neura.add"(%x, %x) : (i32, i32) -> i32'
# Each body, and for n = 2 and n = 10: what it returns, what it leaves in memory, and its waves.
EDGES = {
    "forward br": (f"neura.br to ^a\n^a: {STEP} return %next : i32", (3, 3, 1), (3, 3, 1)),
    "forward br with values": (
        f"neura.br %n : i32 to ^a\n^a(%x: i32): {DOUBLE}\n return %twice : i32",
        (4, 0, 1),
        (20, 0, 1),
    ),
    "forward cond_br": (
        f"{STEP} neura.cond_br %more : i1 then to ^a else to ^b\n^a: return %n : i32\n^b: return %zero : i32",
        (0, 3, 1),
        (10, 3, 1),
    ),
    "forward cond_br with values": (
        f"{STEP} neura.cond_br %more : i1 then %n : i32 to ^a else %next : i32 to ^a\n"
        "^a(%x: i32): return %x : i32",
        (3, 3, 1),
        (10, 3, 1),
    ),
    "backward br": (
        f"neura.br to ^a\n^a: {STEP} neura.cond_br %more : i1 then to ^b else to ^c\n"
        "^b: neura.br to ^a\n^c: return %next : i32",
        (3, 3, 1),
        (12, 12, 4),
    ),
    "backward br with values": (
        f"neura.br %n : i32 to ^a\n^a(%x: i32): {STEP} neura.cond_br %more : i1 then to ^b else to ^c\n"
        f"^b: {DOUBLE}\n neura.br %twice : i32 to ^a\n^c: return %x : i32",
        (2, 3, 1),
        (80, 12, 4),
    ),
    "backward cond_br": (
        f"neura.br to ^a\n^a: {STEP} neura.cond_br %more : i1 then to ^a else to ^c\n^c: return %next : i32",
        (3, 3, 1),
        (12, 12, 4),
    ),
    "backward cond_br with values": (
        f"neura.br %n : i32 to ^a\n^a(%x: i32): {DOUBLE} {STEP}"
        "neura.cond_br %more : i1 then %twice : i32 to ^a else to ^c\n^c: return %twice : i32",
        (4, 3, 1),
        (160, 12, 4),
    ),
}


def kernel(body):
    zero = '%zero = "neura.constant"() <{value = 0 : i32}> : () -> i32'
    header = 'func.func @k(%p: memref<1xi32>, %n: i32) -> i32 attributes {accelerator = "neura"}'
    return f"{header} {{\n{zero}\n{body}\n}}"


@pytest.mark.parametrize(
    "folding", [[], ["--promote-input-arg-to-const", "--fold-constant"]], ids=["plain", "folded"]
)
@pytest.mark.parametrize("kind", EDGES)
def test_each_kind_of_edge(kind, folding):
    body, *results = EDGES[kind]
    function = function_in(optimised(kernel(body), *folding, *FLATTEN))
    names = set(names_in(function))
    assert len(function.blocks) == 1 and "grant_once" in names and not names & {"br", "cond_br"}
    assert ({"reserve", "ctrl_mov", "phi_start"} <= names) == kind.startswith("backward")
    assert ({"grant_predicate", "not"} <= names) == ("cond_br" in body)
    for n, (returned, memory, waves) in zip((2, 10), results, strict=True):
        inputs = state_for(function, [0], n)
        assert dataflow.interpret(function, inputs).waves == waves
        for state in (run(function, inputs), simulated(function, inputs)):
            assert (state.returned, state.args[0][0]) == (returned, memory)


class Program:
    """Random blocks that jump anywhere, so most graphs are irreducible. Fuel in `%f` ends every run."""

    def __init__(self, seed):
        rng = random.Random(seed)
        count = rng.randint(1, 7)
        self.blocks = [
            (
                rng.randrange(4),
                rng.randint(1, 9),
                rng.randrange(3),
                rng.randrange(count + 1),
                rng.randrange(count + 1),
                rng.random() < 0.3,
            )
            for _ in range(count)
        ]

    def result(self, memory, x):
        memory, label, y, fuel = list(memory), 0, 1, 20
        while label < len(self.blocks):
            cell, factor, bit, then, otherwise, swaps = self.blocks[label]
            if (fuel := fuel - 1) == 0:
                return 7, memory
            mixed = (memory[x & 3] * factor + y) & 1023
            memory[cell] = mixed if swaps else factor
            x, y = (y, x) if swaps else (mixed, y)
            label = then if then == otherwise or mixed >> bit & 1 else otherwise
        return x, memory

    def text(self):
        lines = ["func.func @k(%p: memref<4xi32>, %x: i32) -> i32 {"]
        lines += [f"%c{n} = arith.constant {n} : i32" for n in (*range(10), 20, 1023)]
        lines += [f"%i{n} = arith.constant {n} : index" for n in range(4)]
        lines += ["cf.br ^b0(%x, %c1, %c20 : i32, i32, i32)"]
        for n, (cell, factor, bit, then, otherwise, swaps) in enumerate(self.blocks):
            passed = f"({f'%y{n}, %x{n}' if swaps else f'%m{n}, %y{n}'}, %g{n} : i32, i32, i32)"
            branch = (
                f"cf.br ^b{then}{passed}"
                if then == otherwise
                else f"cf.cond_br %t{n}, ^b{then}{passed}, ^b{otherwise}{passed}"
            )
            lines.append(f"""^b{n}(%x{n}: i32, %y{n}: i32, %f{n}: i32):
              %g{n} = arith.subi %f{n}, %c1 : i32
              %e{n} = arith.cmpi eq, %g{n}, %c0 : i32
              cf.cond_br %e{n}, ^spent, ^body{n}
            ^body{n}:
              %a{n} = arith.andi %x{n}, %c3 : i32
              %j{n} = arith.index_cast %a{n} : i32 to index
              %l{n} = memref.load %p[%j{n}] : memref<4xi32>
              %p{n} = arith.muli %l{n}, %c{factor} : i32
              %s{n} = arith.addi %p{n}, %y{n} : i32
              %m{n} = arith.andi %s{n}, %c1023 : i32
              memref.store {f"%m{n}" if swaps else f"%c{factor}"}, %p[%i{cell}] : memref<4xi32>
              %h{n} = arith.shrui %m{n}, %c{bit} : i32
              %t{n} = arith.trunci %h{n} : i32 to i1
              {branch}""")
        ending = (
            f"^b{len(self.blocks)}(%r: i32, %u: i32, %v: i32): return %r : i32\n^spent: return %c7 : i32\n}}"
        )
        return "\n".join([*lines, ending])


@pytest.mark.parametrize("seed", range(30))
def test_any_graph_keeps_its_result(seed):
    program = Program(seed)
    function = function_in(program.text())
    flat = function_in(function_text(baseline(function)))
    unfolded = function_in(optimised(function_text(function), *FLATTEN))
    assert all(sum(isinstance(x, Value) for x in op.operands) <= MAX_ROUTED_OPERANDS for op in flat.ops())
    for x in range(4):
        inputs = state_for(function, [5, 8, 2, 7], x)
        states = [
            run(flat, inputs),
            run(unfolded, inputs),
            *([simulated(flat, inputs)] if x == seed % 12 else []),
        ]
        for state in states:
            assert (state.returned, state.args[0].tolist()) == program.result([5, 8, 2, 7], x)


def test_baseline_leaves_its_argument_alone():
    function = function_in(Program(5).text())
    before = pickle.dumps(function)
    baseline(function)
    assert pickle.dumps(function) == before


def test_a_division_and_a_store_of_constants_wait_for_their_block():
    body = """
      %never = "neura.icmp"(%n, %zero) <{cmpType = "slt"}> : (i32, i32) -> i1
      neura.cond_br %never : i1 then to ^a else to ^b
    ^a:
      %q = "neura.div"(%n, %zero) : (i32, i32) -> i32
      neura.store_indexed %n to %p[%zero : i32] memref<1xi32> : i32
      return %q : i32
    ^b:
      return %n : i32"""
    flat = baseline(function_in(kernel(body)))
    state = run(flat, state_for(flat, [1], 9))
    assert (state.returned, state.args[0][0]) == (9, 1)


def nest(depth):
    loops = "".join(f"affine.for %i{n} = 0 to 2 {{\n" for n in range(depth))
    shape, cell = f"memref<{'2x' * depth}i32>", f"%p[{', '.join(f'%i{n}' for n in range(depth))}]"
    body = f"{loops}affine.store %x, {cell} : {shape}\n{'}' * depth}"
    return f"func.func @k(%p: {shape}, %x: i32) {{\n{body}\nreturn\n}}"


def test_a_deep_nest_with_a_wide_address_fits_the_default_array():
    flat = baseline(function_in(nest(6)))
    assert simulated(flat, state_for(flat, [0] * 64, 3), build_array()).args[0].tolist() == [3] * 64
