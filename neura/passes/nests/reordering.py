"""Reorders the affine nests of a function, so that their inner loops are parallel and stand alone."""

from collections.abc import Callable
from itertools import groupby

from neura.ir import Operand
from neura.passes.nests.loop_generation import NotAffine, generate_loops
from neura.passes.nests.loop_scheduling import Band, Schedule, schedule, serial_work
from neura.passes.nests.scop import Relations, Scop
from neura.passes.nests.splitting import split_domains
from neura.passes.optimise.dependence import Dependences
from neura.passes.optimise.nest import Item, Loop, count_uses, live_outs, loops, steps

_MAX_ACCESSES = 80
"""In one run of nests. The dependences take a time that grows with the square of this."""
_GREAT_GAIN = 4
"""Splitting and skewing make loops whose bounds move, so they must divide the serial work by this."""

Chooser = Callable[[Scop, Relations, Schedule], Schedule | None]


def reorder_nests(body: list[Item], skewing: bool) -> bool:
    """Whether anything changed. With `skewing`, only nests that gain much by it do."""
    return _reorder(body, body, Dependences(body), _skewed if skewing else _unskewed)


def _reorder(body: list[Item], whole: list[Item], analysis: Dependences, choose: Chooser) -> bool:
    uses, changed = count_uses(whole), False

    def is_candidate(item: Item) -> bool:
        return isinstance(item, Loop) and bool(item.counter) and not (item.carried or live_outs(item, uses))

    result: list[Item] = []
    for candidate, run in groupby(body, is_candidate):
        items = list(run)
        nests = [item for item in items if isinstance(item, Loop)]
        if not candidate:
            for loop in nests:
                changed |= _reorder(loop.body, whole, analysis, choose)
            result += items
            continue
        for group in _groups(nests):
            reordered = (
                _reordered(Scop(group, analysis, whole), choose) if _size(group) <= _MAX_ACCESSES else None
            )
            changed |= reordered is not None
            result += group if reordered is None else reordered
    body[:] = result
    return changed


def _size(nests: list[Loop]) -> int:
    return sum(step.touches_memory for step in steps(list(nests)))


def _groups(nests: list[Loop]) -> list[list[Loop]]:
    """Only perfect nests with equal bounds can be fused, so the others are scheduled alone."""
    groups: list[list[Loop]] = []
    for nest in nests:
        pair = [*groups[-1], nest] if groups else []
        if pair and _size(pair) <= _MAX_ACCESSES and _bounds(nest) and _bounds(nest) == _bounds(pair[0]):
            groups[-1] = pair
        else:
            groups.append([nest])
    return groups


def _bounds(nest: Loop) -> list[tuple[Operand, Operand]]:
    """Empty unless each loop is counted, and holds at most one other."""
    every = loops([nest])
    perfect = sum(loop.is_innermost for loop in every) == 1 and all(loop.counter for loop in every)
    return [(loop.counter.start, loop.counter.end) for loop in every if loop.counter and perfect]


def _unskewed(scop: Scop, dependences: Relations, plain: Schedule) -> Schedule:
    split = schedule(*split_domains(scop, dependences)) if serial_work(plain) else None
    return split if split and _GREAT_GAIN * serial_work(split) <= serial_work(plain) else plain


def _skewed(scop: Scop, dependences: Relations, plain: Schedule) -> Schedule | None:
    skewed = schedule(scop.statements, dependences, skewing=True) if serial_work(plain) else None
    return skewed if skewed and _GREAT_GAIN * serial_work(skewed) <= serial_work(plain) else None


def _reordered(scop: Scop, choose: Chooser) -> list[Item] | None:
    dependences = scop.dependences()
    plain = schedule(scop.statements, dependences)
    best = plain and choose(scop, dependences, plain)
    if not best or _is_as_written(best, scop, 0):
        return None
    try:
        return generate_loops(scop, best)
    except NotAffine:
        return None


def _is_as_written(body: Schedule, scop: Scop, depth: int) -> bool:
    """Whether each loop of the schedule is one of the source's, with all of its statements."""
    for band in (node for node in body if isinstance(node, Band)):
        loop = next(iter(band.rows)).loops[depth]
        written = {statement for statement in scop.statements if loop in statement.loops}
        if band.rows.keys() != written or any(list(row) != [depth] for row in band.rows.values()):
            return False
        if not _is_as_written(band.body, scop, depth + 1):
            return False
    return True
