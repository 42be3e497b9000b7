"""The dependence analysis against running the loops and looking."""

import random
from itertools import product

import pytest

from neura.ir import I8, I32, I64, PTR, Argument, Const, Value
from neura.passes.optimise.dependence import Dependences
from neura.passes.optimise.nest import Counter, Loop, Step

HORIZON = 32


def random_nest(rng, same_strides):
    counters = []
    for _ in range(rng.randint(1, 3)):
        start, step, trips = rng.randint(-2, 2), rng.choice([1, 1, 2, -1, 3]), rng.randint(1, 5)
        counters.append(Counter(Value(I64), Const(I64, start), Const(I64, start + step * trips), step))
    indices = [counter.index for counter in counters]
    strides = [tuple(rng.choice([0, 1, 4, 4, -4, 8, 20]) for _ in counters) for _ in range(2)]
    places = [
        {"strides": strides[0 if same_strides else n], "offset": rng.choice([0, 0, 1, 4, 8, -4, 20])}
        for n in (0, 1)
    ]
    stored, loaded = rng.choice([I8, I32]), rng.choice([I8, I32])
    store = Step("store_indexed", [Const(stored, 1), Argument(PTR, 0), *indices], None, places[0])
    load = Step("load_indexed", [Argument(PTR, 0), *indices], Value(loaded), places[1])
    accesses = body = rng.sample([store, load], 2)
    for header, counter in reversed(list(enumerate(counters))):
        body = [Loop(header, body, [], (), counter=counter)]
    return body, counters, accesses, {store: stored.size, load: loaded.size}


def true_distance(first, second, counters, accesses, sizes):
    points = list(product(*(range(c.start.word, c.end.word, c.step) for c in counters)))

    def touched(step, point):
        start = step.attrs["offset"] + sum(s * i for s, i in zip(step.attrs["strides"], point, strict=True))
        return set(range(start, start + sizes[step]))

    earlier, later = ([touched(step, point) for point in points] for step in (first, second))
    least = int(accesses.index(first) > accesses.index(second))
    distances = range(least, len(points))
    return next((d for d in distances if any(a & b for a, b in zip(earlier, later[d:], strict=False))), None)


@pytest.mark.parametrize("same_strides", [False, True])
def test_no_collision_is_missed_or_placed_too_far(same_strides):
    rng, exact, total = random.Random(1), 0, 0
    for _ in range(400):
        body, counters, accesses, sizes = random_nest(rng, same_strides)
        found = {(d.first, d.second): d.distance for d in Dependences(body).all()}
        for pair in (tuple(accesses), tuple(reversed(accesses))):
            truth = true_distance(*pair, counters, accesses, sizes)
            assert truth is None or found[pair] <= truth
            total += 1
            exact += found.get(pair, HORIZON) == min(HORIZON, HORIZON if truth is None else truth)
    assert exact / total > (0.9 if same_strides else 0.5)
