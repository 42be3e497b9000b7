"""Scalar replacement (Callahan, Carr and Kennedy, 1990): later iterations reuse a stencil's loaded values.

Theirs fills the window in a prologue. Here an operation takes its slot in every wave, so the loop starts a
few iterations early instead, and makes no other access in those.
"""

from neura.ir import I1, Const, Value
from neura.ir.opcodes import LOADS, STORES
from neura.passes.optimise.dependence import Dependences
from neura.passes.optimise.linear import access_type
from neura.passes.optimise.nest import Item, Loop, Step, Test, append, loops, steps

_MAX_DISTANCE = 8


def reuse_loads(body: list[Item]) -> bool:
    dependences = Dependences(body)
    return any([_reuse(loop, dependences) for loop in loops(body)])  # noqa: C419 - every loop is tried


def _reuse(loop: Loop, dependences: Dependences) -> bool:
    counter = loop.counter
    plain = loop.is_innermost and not (loop.carried or loop.proceed or loop.lanes)
    if not plain or not counter or not isinstance(counter.start, Const):
        return False
    windows = _windows(loop, dependences)
    depth = max((max(window) - min(window) for window in windows), default=0)
    early = Const.of(counter.index.type, counter.start.word - depth * counter.step)
    if not depth or early.word != counter.start.word - depth * counter.step:
        return False
    body: list[Item] = []
    start = Const.of(counter.index.type, counter.start.word)
    full = Test(append(body, "icmp", I1, counter.index, start, cmpType="sge" if counter.step > 0 else "sle"))
    leaders: dict[Step, tuple[Step, int]] = {}
    for window in (window for window in windows if max(window) - min(window) == depth):
        leaders.update({load: (window[max(window)], max(window) - place) for place, load in window.items()})
    for leader in dict.fromkeys(leader for leader, _ in leaders.values()):
        place = dependences.sums.place(leader)
        assert place.base
        indices = place.without(place.base).terms
        attrs = {"strides": tuple(indices.values()), "offset": place.offset}
        body.append(Step("load_indexed", [place.base, *indices], leader.value, attrs, line=leader.line))
    for step in steps(loop.body):
        if step in leaders:
            leader, distance = leaders[step]
            if distance:
                body.append(Step("delay", [leader.value], step.value, {"distance": distance}, (full,)))
            continue
        step.safe = False
        if step.needs_guard or step.name == "merge":
            step.guard = (full, *step.guard)
        body.append(step)
    loop.body, counter.start = body, early
    # The warm-up is no reason to enter a loop that has no trips of its own.
    loop.guard, loop.nonempty = loop.guard + loop.nonempty, ()
    return True


def _windows(loop: Loop, dependences: Dependences) -> list[dict[int, Step]]:
    """Sets of loads that read the same unchanging data, each by the iteration it is ahead by."""
    assert loop.counter
    index: Value = loop.counter.index
    stores = [step for step in steps(loop.body) if step.name in STORES]
    windows: dict[object, dict[int, Step]] = {}
    for load in (step for step in steps(loop.body) if step.name in LOADS and not step.guard):
        place = dependences.sums.place(load)
        stride = place.terms.get(index, 0) * loop.counter.step
        steady = not any(dependences.sums.varies_in(term, loop) for term in place.without(index).terms)
        if stride and steady and not any(dependences.between(store, load, in_order=True) for store in stores):
            ahead, phase = divmod(place.offset, stride)
            windows.setdefault((place.shape, phase, access_type(load)), {})[ahead] = load
    runs: list[dict[int, Step]] = []
    for window in windows.values():
        for ahead in sorted(window):
            if ahead - 1 not in window or len(runs[-1]) > _MAX_DISTANCE:
                runs.append({})
            runs[-1][ahead] = window[ahead]
    return runs
