"""How many evaluations each sampler needs to reach 99% of the true front's hypervolume.

The first run evaluates three spaces in full, which takes a quarter of an hour or more.
Later runs replay the samplers against that cache; `--refresh` evaluates the spaces again.
"""

import argparse
import math
import sys
from dataclasses import replace
from statistics import median

import numpy as np
from search_truth import SPACES, Truth, truth_of

from dse.experiment.sections import SearchSettings
from dse.search import Search
from dse.search.bounds import DesignBounds

REFERENCE, GOAL, SHARE = 1.1, 0.99, 0.05


def hypervolume(points: np.ndarray) -> float:
    """By slices along the last axis. It shares no code with the sampler."""
    if points.shape[1] == 1:
        return REFERENCE - points.min()
    points = points[np.argsort(points[:, -1])]
    depths = np.diff([*points[:, -1], REFERENCE])
    return sum(depth * hypervolume(points[: at + 1, :-1]) for at, depth in enumerate(depths))


def joined(front: list[np.ndarray], point: np.ndarray) -> list[np.ndarray]:
    if any((other <= point).all() for other in front):
        return front
    return [*(other for other in front if not (point <= other).all()), point]


class Judge:
    def __init__(self, truth: Truth) -> None:
        self.truth = truth
        feasible = {key: row for key, row in truth.rows.items() if row["feasible"]}
        logs = np.log([[row[name] for name in truth.experiment.objectives] for row in feasible.values()])
        self.scaled = dict(zip(feasible, (logs - logs.min(axis=0)) / np.ptp(logs, axis=0), strict=True))
        self.front: list[np.ndarray] = []
        for point in self.scaled.values():
            self.front = joined(self.front, point)
        self.goal = GOAL * hypervolume(np.array(self.front))

    def evaluations(self, sampler: str, seed: int, trials: int) -> float:
        """Infinite if `trials` are not enough."""
        settings = SearchSettings(sampler=sampler, seed=seed, trials=trials)
        search = Search(replace(self.truth.experiment, search=settings), self.truth.bound)
        front: list[np.ndarray] = []
        for count, design in enumerate(iter(search.ask, None), start=1):
            search.tell(design, self.truth.rows[design.id])
            if design.id in self.scaled and (grown := joined(front, self.scaled[design.id])) is not front:
                front = grown
                if hypervolume(np.array(front)) >= self.goal:
                    return count
        return math.inf

    def broken_bounds(self) -> int:
        space = self.truth.experiment.space
        bounds, broken = DesignBounds(self.truth.experiment, self.truth.bound), 0
        for point in map(space.point_at, range(space.size)):
            if (row := self.truth.rows[space.design(point).id])["feasible"]:
                candidate = bounds.of(point)
                broken += candidate is None or bool((candidate.bound > bounds.scores(row)).any())
        return broken


def report(name: str, judge: Judge, seeds: int) -> bool:
    size, broken = len(judge.truth.rows), judge.broken_bounds()
    print(f"{name}: {size} designs, {len(judge.scaled)} feasible, {len(judge.front)} on the front")
    print(f"  bounds above a measured value: {broken} (target 0)")
    auto = [judge.evaluations("auto", seed, size) for seed in range(seeds)]
    print(
        f"  auto   median {median(auto):g}, worst {max(auto)} = {max(auto) / size:.1%} (target {SHARE:.0%})"
    )
    cut, rivals = int(3 * SHARE * size), []
    for sampler in ("tpe", "nsga2"):
        counts = [judge.evaluations(sampler, seed, cut) for seed in range(seeds)]
        rivals.append(median(min(count, cut) for count in counts))
        late = sum(map(math.isinf, counts))
        print(f"  {sampler:6} median {rivals[-1]:g}; {late} of {seeds} seeds cut off at {cut}")
    ratio = median(auto) / min(rivals)
    print(f"  auto over the better of those: {ratio:.2f} (target 0.5)")
    return not broken and max(auto) <= SHARE * size and ratio <= 0.5


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--refresh", action="store_true")
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    met = [
        report(name, Judge(truth_of(text, options.refresh)), options.seeds) for name, text in SPACES.items()
    ]
    print(f"targets met on {sum(met)} of {len(met)} spaces")
    sys.exit(not all(met))
