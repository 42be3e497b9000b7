"""The `exact` strategy: a SAT solver finds a placement, or proves that an II has none."""

from pysat.solvers import Cadical195

from neura.errors import NotFound
from neura.mapping.formula import Formula
from neura.mapping.result import Mapping
from neura.mapping.routing import route_placement
from neura.mapping.strategy import Strategy

_CONFLICTS = 200_000
_PLACEMENTS = 20
_SEEDS = 2_000_000_000
"""CaDiCaL takes no larger one."""
_MAX_PLACES = 100_000
"""Operations times tiles times cycles. The formula takes a few kilobytes for each."""


class Exact(Strategy):
    """Its work is the solver's conflicts. Short schedules are quick to find; the proof covers long ones."""

    proves = True

    def attempt(self, ii: int) -> Mapping | None:
        array = self.problem.array
        shortest = max(ii, *self.problem.precedence.remaining(ii))
        longest = 2 * (shortest + ii) + (array.rows + array.columns) * self.problem.mrrg.stride
        if (places := len(self.problem.graph.ops) * len(array.tiles) * longest) > _MAX_PLACES:
            raise NotFound(
                f"too large for `exact`: operations x tiles x cycles is {places} at II {ii}, "
                f"and it takes at most {_MAX_PLACES}"
            )
        for length, share in ((shortest + 1, 0.05), (shortest + ii + 3, 0.2), (longest, 0.75)):
            budget = round(share * _CONFLICTS * self.options.effort)
            found = self._solve(Formula(self.problem, ii, length), ii, budget)
            if isinstance(found, Mapping):
                return self._without_collisions(ii, length + ii, budget) or found
        if found is False:
            self.refuted[ii] = longest
        return None

    def _without_collisions(self, ii: int, length: int, budget: int) -> Mapping | None:
        if not self.problem.banks:
            return None
        formula = Formula(self.problem, ii, length)
        formula.forbid_collisions()
        found = self._solve(formula, ii, budget)
        return found if isinstance(found, Mapping) else None

    def _solve(self, formula: Formula, ii: int, budget: int) -> Mapping | bool | None:
        """False for a proof that there is no mapping, and None when that is unknown."""
        before, deadline, complete = self.work, self.work + budget, True
        with Cadical195() as solver:
            solver.configure({"seed": self.options.seed % _SEEDS})
            for turn in range(_PLACEMENTS):
                solver.append_formula(formula.clauses)
                formula.clauses.clear()
                solver.conf_budget(max(1, deadline - self.work))
                satisfiable = solver.solve_limited()
                self.work = before + solver.accum_stats()["conflicts"]
                if not satisfiable:
                    return satisfiable if complete else None
                true = set(solver.get_model())
                chosen = [
                    next(item for item in places.items() if item[1] in true) for places in formula.places
                ]
                tiles, times = zip(*(place for place, _ in chosen), strict=True)
                for move in (False, True):
                    if mapping := route_placement(
                        self.problem, ii, tiles, times, move=move, seed=self.options.seed
                    ):
                        return mapping
                if turn == 0:
                    formula.limit_registers()
                else:  # the router may have missed its routes, so ruling a placement out proves nothing
                    formula.clauses.append([-variable for _, variable in chosen])
                    complete = False
        return None
