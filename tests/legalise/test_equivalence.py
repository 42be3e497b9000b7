"""A legalised graph can be encoded, and computes what the original does in the same waves."""

import pytest
from support.random_graphs import random_arithmetic, random_counter, without

from arch_space.build import build_array
from neura.execution.compare import difference
from neura.execution.dataflow import interpret
from neura.ir.capacities import encoding_fault
from neura.passes.legalise.legaliser import legalise
from neura.passes.target import Target

ARRAYS = {
    **{f"{bits} bits": build_array(word_bits=bits) for bits in (8, 16, 32, 64)},
    "lean": build_array(word_bits=32, constants=1, address_terms=1, multipliers="none", dividers="none"),
    "bare": without(build_array(word_bits=16), "logic", "shift", "type_conv", "sel", "constant"),
}


def check(function, inputs, array, optimise):
    legal = legalise(function, Target.of(array), optimise)
    assert [fault for op in legal.ops() if (fault := encoding_fault(op, array))] == []
    assert difference(interpret(function, inputs).state, interpret(legal, inputs).state) is None


@pytest.mark.parametrize("name", ARRAYS)
@pytest.mark.parametrize(("make", "count"), [(random_arithmetic, 12), (random_counter, 40)])
def test_random_graphs_agree(make, count, name):
    first = count * list(ARRAYS).index(name)
    for seed in range(first, first + count):
        check(*make(seed), ARRAYS[name], optimise=seed % 2)
