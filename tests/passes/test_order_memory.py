import itertools
import random

import networkx as nx
import numpy as np
import pytest

from neura.ir import I1, I32, I64, PTR, Address, Argument, Block, Const, Function, Global, Op, Value
from neura.passes.dead_code import remove_dead_code
from neura.passes.order_memory import order_memory

A, B, INDEX = Argument(PTR, 0), Argument(PTR, 1), Argument(I64, 2)


def load(base, offset=0, type=I32):
    return Op("load_indexed", [base, INDEX], [Value(type)], {"strides": (4,), "offset": offset})


def store(base, offset=0):
    return Op("store_indexed", [Const(I32, 1), base, INDEX], [], {"strides": (4,), "offset": offset})


def ordered(*ops):
    function = Function("k", [], None, {0: Block([], list(ops))}, dataflow=True)
    order_memory(function)
    return function


def orderings(*ops):
    return {(ops.index(a), ops.index(b), waves) for a, b, waves in ordered(*ops).orderings}


def test_loads_and_separate_buffers_need_no_order():
    assert orderings(load(A), load(A), store(B)) == set()


def test_one_address_is_ordered_within_a_wave_and_into_the_next():
    assert orderings(store(A), load(A)) == {(0, 1, 0), (1, 0, 1)}


def test_neighbouring_elements_are_ordered_only_between_waves():
    assert orderings(store(A), load(A, 4)) == {(0, 1, 1), (1, 0, 1)}


def test_a_wide_load_that_reaches_the_store_is_ordered():
    assert (0, 1, 0) in orderings(store(A), load(A, -4, I64))


@pytest.mark.parametrize(
    "pointer", [Op("sel", [Const(I1, 1), A, B], [Value(PTR)]), Op("cast", [INDEX], [Value(PTR)])]
)
def test_a_pointer_chosen_at_run_time_meets_both_buffers(pointer):
    assert orderings(pointer, load(A), load(B), store(pointer.result)) >= {(1, 3, 0), (2, 3, 0)}


def assert_all_pairs_ordered(function, places):
    graph = nx.MultiDiGraph()
    graph.add_weighted_edges_from(function.orderings)
    waves = dict(nx.all_pairs_dijkstra_path_length(graph))
    for a, b in itertools.combinations(function.ops(), 2):
        if places[a][0] == places[b][0] and "store_indexed" in (a.name, b.name):
            assert waves[a][b] <= (places[a] != places[b]) and waves[b][a] <= 1


@pytest.mark.parametrize("seed", range(30))
def test_every_conflict_follows_from_the_orderings_also_once_loads_are_removed(seed):
    rng = random.Random(seed)
    spots = [(rng.choice([A, B]), rng.choice([0, 4, 8])) for _ in range(14)]
    places = {rng.choice([load, store])(*spot): spot for spot in spots}
    function = ordered(*places)
    assert_all_pairs_ordered(function, places)
    kept = [op.result for op in places if op.results and rng.random() < 0.5]
    function.entry.ops.append(end := Op("return_void", kept))
    remove_dead_code(function)
    function.entry.ops.remove(end)
    assert [op.result for op in function.ops() if op.results] == kept
    assert {op for ordering in function.orderings for op in ordering[:2]} <= {*function.ops()}
    assert_all_pairs_ordered(function, places)


@pytest.mark.parametrize(
    ("escapes", "is_whole_kernel", "is_ordered"),
    [(False, True, False), (True, True, True), (False, False, True)],
)
def test_a_loaded_pointer_reaches_a_local_array_only_if_its_address_may_be_stored(
    escapes, is_whole_kernel, is_ordered
):
    local, pointer = Address("local"), load(A, type=PTR)
    first, second = store(pointer.result), load(local)
    ops = [*[Op("store", [local, B])] * escapes, pointer, first, second]
    buffers = {"local": Global(bytes(16), np.dtype(np.int32), observable=False)}
    function = Function("k", [], None, {0: Block([], ops)}, buffers, dataflow=True)
    order_memory(function, is_whole_kernel=is_whole_kernel)
    assert ((first, second, 0) in function.orderings) == is_ordered
