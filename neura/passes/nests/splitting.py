"""Index-set splitting: cuts a statement's domain at the few iterations that carry its dependences.

In `a[i] += a[k]`, only the iteration `i = k` writes what the others read. Before it and after it, the loop
is parallel.
"""

from dataclasses import replace
from itertools import product

import islpy as isl

from neura.ir.opcodes import STORES
from neura.passes.nests.scop import Relations, Scop, Statement, pairs

_MAX_PLANES = 2
"""Each triples the pieces."""


def split_domains(scop: Scop, dependences: Relations) -> tuple[list[Statement], Relations]:
    pieces = {statement: _pieces(statement, scop) for statement in scop.statements}
    restricted = {
        (first, second): relation.intersect_domain(first.domain).intersect_range(second.domain)
        for (source, sink), relation in dependences.items()
        for first, second in product(pieces[source], pieces[sink])
    }
    statements = [piece for group in pieces.values() for piece in group]
    return statements, {pair: relation for pair, relation in restricted.items() if not relation.is_empty()}


def _pieces(statement: Statement, scop: Scop) -> list[Statement]:
    domains = [statement.domain]
    for plane in _planes(statement, scop)[:_MAX_PLANES]:
        sides = plane.neg().pos_set(), plane.zero_set(), plane.pos_set()
        domains = [piece for domain in domains for side in sides if not (piece := domain & side).is_empty()]
    return [statement] if len(domains) == 1 else [replace(statement, domain=domain) for domain in domains]


def _planes(statement: Statement, scop: Scop) -> list[isl.PwAff]:
    """Functions of the indices that are zero wherever a store meets another iteration of an inner loop."""
    depth = len(statement.loops)
    outer = " and ".join(["true", *(f"a{level} = b{level}" for level in range(min(1, depth - 1)))])
    others = pairs(statement, statement, outer) - isl.Map.identity(statement.domain.space.map_from_set())
    planes: dict[str, isl.PwAff] = {}
    for access, conflict in scop.conflicts(statement, statement):
        if access.name in STORES and not (writers := (conflict & others).domain()).is_empty():
            hull = writers.affine_hull().remove_divs()
            planes.update({str(each): isl.PwAff.from_aff(each.get_aff()) for each in hull.get_constraints()})
    return [plane for plane in planes.values() if not statement.domain <= plane.zero_set()]
