"""The default strategy: anneal a placement, then negotiate its routes."""

from neura.mapping.negotiation import Negotiation
from neura.mapping.placer import place
from neura.mapping.result import Mapping
from neura.mapping.routing import finish
from neura.mapping.strategy import Strategy


class Anneal(Strategy):
    def attempt(self, ii: int) -> Mapping | None:
        problem = self.problem
        for trial, level in enumerate((1, 3, 6)):
            size = round(len(problem.graph.ops) * level * self.options.effort)
            layout = problem.layout(ii, (self.options.seed * 1000 + ii) * 1000 + trial, 2)
            place(layout, 600 * size)
            negotiation = Negotiation(problem.fabric, layout)
            conflicts = negotiation.run(5000 * size)
            self.work += 600 * size + negotiation.work
            if not conflicts and (mapping := finish(problem, negotiation, 5000 * size, move=True)):
                return mapping
            if conflicts > 12:
                break
        return None
