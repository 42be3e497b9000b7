"""Small functions written operation by operation, for tests that need an exact graph."""

import numpy as np

from neura.ir import I1, I32, I64, PTR, Argument, Block, Const, Function, Op, Param, Value
from neura.mapping.graph import Graph
from neura.mapping.mapper import map_graph
from neura.options import MapOptions

TRUE = Const(I1, 1)


def i64(number):
    return Const.of(I64, number)


def i32(number):
    return Const.of(I32, number)


class Builder:
    """Every parameter is a buffer of `int32`. Each operation's line is its position, from 1."""

    def __init__(self, *buffers, returns=None):
        params = [Param(name, PTR, np.dtype(np.int32)) for name in buffers]
        self.function = Function("kernel", params, returns and np.dtype(returns), {0: Block()}, orderings=[])
        self.args = [Argument(PTR, index) for index in range(len(buffers))]
        self.block = self.function.entry

    def op(self, name, types, *operands, jumps=(), **attrs):
        line = len(list(self.function.ops())) + 1
        self.block.ops.append(
            Op(name, list(operands), [Value(type) for type in types], attrs, list(jumps), line)
        )
        return self.block.ops[-1]

    def value(self, name, type, *operands, **attrs):
        return self.op(name, [type], *operands, **attrs).result

    def start_block(self, label, *types):
        self.block = self.function.blocks[label] = Block([Value(type) for type in types])
        return self.block.params

    def counter(self, go, start, end, step=1, advance=None, **attrs):
        bounds = [i64(bound) if isinstance(bound, int) else bound for bound in (start, end, step)]
        operands = [go, *bounds] + [advance] * (advance is not None)
        return self.op(
            "loop_control", [I64, I1, I1], *operands, **{"iterationType": "increment"} | attrs
        ).results

    def load(self, buffer, index, offset=0):
        return self.value("load_indexed", I32, self.args[buffer], index, strides=(4,), offset=4 * offset)

    def store(self, value, buffer, index, offset=0):
        return self.op("store_indexed", [], value, self.args[buffer], index, strides=(4,), offset=4 * offset)

    def delayed(self, value, distance=1):
        reserve = self.value("reserve", value.type)
        self.op("ctrl_mov", [], value, reserve, distance=distance)
        return reserve

    def return_after(self, flag, value=None):
        """Returns in the wave in which `flag` is false."""
        done = self.value("not", I1, flag)
        granted = self.value("grant_predicate", (value or done).type, value or done, done)
        self.op("return_value" if value else "return_void", [], granted)
        self.function.dataflow = self.function.predicated = True
        return self.function


def dot_product(trips):
    """Returns the sum of a[i] * b[i], and leaves each partial sum in c[i]."""
    build = Builder("a", "b", "c", returns=np.int32)
    index, flag, _ = build.counter(TRUE, 0, trips)
    carried = build.value("reserve", I32)
    total = build.value("phi", I32, build.value("grant_once", I32, i32(0)), carried)
    following = build.value("mul_add", I32, build.load(0, index), build.load(1, index), total)
    build.op("ctrl_mov", [], following, carried)
    build.store(following, 2, index)
    return build.return_after(flag, total)


def mapped(function, array):
    graph = Graph.of(function)
    return graph, map_graph(graph, array, MapOptions()).mapping
