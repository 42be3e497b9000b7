"""Seeded dataflow functions on integers of any width, with guards, merges and counters, and their inputs."""

import random
from dataclasses import replace

import numpy as np

from neura.ir import F32, F64, I1, I64, PTR, Argument, Block, Const, Function, Op, Param, Type, Value
from neura.state import State

WAVES, INPUTS, OUTPUTS = 48, 4, 12
WIDTHS = (1, 5, 8, 8, 16, 16, 24, 32, 32, 32, 33, 48, 64, 64, 64)
PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")


def without(array, *units):
    return replace(array, tiles=tuple(replace(tile, units=tile.units - set(units)) for tile in array.tiles))


class _Graph(random.Random):
    """Wave `i` reads column `i` of the first argument and writes that of the second."""

    def __init__(self, seed):
        super().__init__(seed)
        self.ops, self.outputs = [], 0
        self.wave, _, self.last = self.counter(I64, Const(I1, 1), 0, WAVES, 1)

    def op(self, name, type, *operands, **attrs):
        self.ops.append(Op(name, list(operands), [Value(type)] if type else [], attrs))
        return self.ops[-1].result if type else None

    def counter(self, type, go, *bounds, **attrs):
        operands = [Const(I64, bound) if isinstance(bound, int) else bound for bound in bounds]
        attrs["iterationType"] = "increment" if operands[2].word > 0 else "decrement"
        self.ops.append(Op("loop_control", [go, *operands], [Value(type), Value(I1), Value(I1)], attrs))
        return self.ops[-1].results

    def load(self, type, row):
        return self.op(
            "load_indexed", type, Argument(PTR, 0), self.wave, strides=(8,), offset=8 * WAVES * row
        )

    def store(self, value):
        offset, self.outputs = 8 * WAVES * self.outputs, self.outputs + 1
        self.op("store_indexed", None, value, Argument(PTR, 1), self.wave, strides=(8,), offset=offset)

    def resized(self, value, type):
        if value.type.bits < type.bits:
            return self.op(self.choice(["sext", "zext"]), type, value)
        return value if value.type == type else self.op("cast", type, value, cast_type="trunc")

    def number(self):
        edge = self.choice([-1, 1]) * 2 ** self.choice([0, 7, 8, 15, 16, 24, 31, 32, 53, 63]) + self.randint(
            -2, 1
        )
        bits = self.randint(1, 64)
        return Const.of(
            I64, self.choice([edge, self.randint(-3, 9), self.getrandbits(bits), -self.getrandbits(bits)])
        ).word

    def finish(self, numbers):
        self.op("return_void", None, self.op("grant_predicate", I1, self.last, self.last))
        inputs = np.array(numbers, np.int64), np.full(OUTPUTS * WAVES, 77, np.int64), np.array(self.number())
        params = [Param(name, PTR, data.dtype, data.nbytes) for name, data in zip("ab", inputs, strict=False)]
        params.append(Param("x", I64, np.dtype(np.int64)))
        block = Block([], [*self.ops, Op("yield")])
        return Function("f", params, None, {0: block}, {}, True, True, []), State(inputs)


class _Arithmetic(_Graph):
    def operand(self, type):
        if self.random() < 0.25:
            return Const.of(type, self.number())
        return self.resized(self.choice(self.values[-self.choice([2, 5, 99]) :]), type)

    def step(self, kinds):
        type, kind = Type("int", self.choice(WIDTHS)), self.choice(kinds)
        a, b = self.resized(self.choice(self.values), type), self.operand(type)
        test = self.op("icmp", I1, a, b, cmpType=self.choice(PREDICATES))
        match kind:
            case "icmp":
                return test
            case "sel":
                return self.op("sel", type, test, *self.choice([(a, b), (b, a), (self.operand(type), a)]))
            case "merge":
                granted = self.op("grant_predicate", type, self.choice([a, b]), test)
                scaled = self.op(self.choice(["and", "mul", "add"]), type, granted, self.operand(type))
                return self.op("phi", type, self.resized(scaled, type), self.resized(self.values[0], type))
            case "shl" | "lshr" | "ashr":
                mask = Const.of(type, (1 << type.bits.bit_length() - 1) - 1)
                amount = self.choice(
                    [Const.of(type, self.randrange(type.bits)), self.op("and", type, b, mask)]
                )
                return self.op(kind, type, a, amount)
            case "div" | "rem" | "udiv" | "urem" if type.bits > 1:
                is_constant = isinstance(b, Const) and b.word
                return self.op(kind, type, a, b if is_constant else self.op("or", type, b, Const(type, 1)))
            case "float":
                real = self.op(
                    "cast", self.choice([F32, F64]), a, cast_type=self.choice(["sitofp", "uitofp"])
                )
                bits = self.op("cast", Type("int", real.type.bits), real, cast_type="bitcast")
                self.store(bits)
                same = self.op("cast", real.type, bits, cast_type="bitcast")
                return self.op(
                    "cast",
                    I64,
                    self.op("fmul", real.type, same, Const.of(real.type, 0.3)),
                    cast_type="fptosi",
                )
            case "add" | "sub" | "mul" | "and" | "or" | "xor":
                return self.op(kind, type, *self.choice([(a, b), (b, a)]))
        return a


def random_arithmetic(seed):
    graph = _Arithmetic(seed)
    graph.values = [graph.load(Type("int", graph.choice(WIDTHS[2:])), row) for row in range(INPUTS)]
    graph.values += [graph.wave, Argument(I64, 2)]
    kinds = ["add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "icmp", "sel", "merge"] * 3
    while graph.outputs < OUTPUTS - 1:
        graph.values.append(graph.step([*kinds, "div", "rem", "udiv", "urem", "float", "float"]))
        if graph.random() < 0.7:
            graph.store(graph.values[-1])
    return graph.finish([graph.number() for _ in range(INPUTS * WAVES)])


def random_counter(seed):
    """A second counter, far from zero, that memory starts and advances. Its results are stored."""
    graph = _Graph(seed)
    step = graph.choice([1, -1]) * graph.choice([1, 1, 3, 100, 70_000])
    type = Type("int", graph.choice([8, 16, 32, 64]))
    far = graph.choice([0, 2**7, -(2**7), 2**15, -(2**15), 2**31, -(2**31), 2**40])
    starts = [far + graph.randint(-6, 2) * abs(step) for _ in range(WAVES)]
    ends = [start + graph.randint(-1, 5) * step + graph.randint(0, 1) for start in starts]
    bounds = [graph.resized(graph.load(type, row), I64) for row in (0, 1)]
    bounds = [graph.op("add", I64, bound, Const(I64, graph.randint(-1, 1))) for bound in bounds]
    bounds = graph.choice([bounds, bounds, [starts[0], ends[0]], [starts[0], bounds[1]]])
    go, advance = (graph.op("icmp", I1, graph.load(I64, row), Const(I64, 0), cmpType="ne") for row in (2, 3))
    advances = graph.choice([[], [advance], [graph.op("grant_predicate", I1, advance, go)]])
    for result in graph.counter(I64, go, *bounds, step, *advances, restart=graph.random() < 0.7):
        graph.store(result)
    return graph.finish([*starts, *ends, *(graph.randint(0, 2) for _ in range(2 * WAVES))])
