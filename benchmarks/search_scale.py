"""The time and memory that `auto` takes on a space of over ten million designs."""

import argparse
import resource
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import cycle, islice
from typing import Any

from search_truth import Evaluator, experiment_of

from dse.experiment.sections import SearchSettings
from dse.search import Search
from dse.search.orders import shuffled
from neura import flow

EXPERIMENT = """
kernels: [fir, gemm, conv3x3, spmv]
space:
  rows: {low: 1, high: 12}
  columns: {low: 1, high: 12}
  topology: [ring, mesh, torus, two_hop_mesh, king_mesh]
  registers: {low: 4, high: 64, step: 4}
  config_words: [8, 12, 16, 24, 32]
  memory_tiles: [left, left_top, border, all]
  multipliers: [one_tile, one_column, checkerboard, all]
  dividers: [none, one_tile, one_column, all]
  floating_point: [one_tile, one_column, checkerboard, all]
"""
seconds: dict[str, float] = defaultdict(float)


@contextmanager
def timed(name: str) -> Iterator[None]:
    start = time.process_time()
    yield
    seconds[name] += time.process_time() - start


def sweep(evaluator: Evaluator, trials: int) -> list[dict[str, Any]]:
    """Compiling is the sweep's work whatever the sampler, so it is done first and left out."""
    space, rows = evaluator.experiment.space, []
    for point in islice(shuffled(space, 1), 200):
        evaluator.compile_for(space.design(point))
    with timed("search"):
        search = Search(evaluator.experiment, evaluator.bound)
    for _ in range(trials):
        with timed("search"):
            design = search.ask()
        assert design
        with timed("evaluation"):
            rows.append(evaluator.row(design))
        with timed("search"):
            search.tell(design, rows[-1])
    return rows


def resume(evaluator: Evaluator, rows: list[dict[str, Any]], stored: int) -> None:
    """Only cost is measured here, so the stored designs borrow the figures of the real ones."""
    experiment = replace(evaluator.experiment, search=SearchSettings())
    search = Search(experiment, evaluator.bound)
    for point, row in zip(islice(shuffled(experiment.space, 2), stored), cycle(rows), strict=False):
        design = experiment.space.design(point)
        with timed("resume"):
            search.tell(design, row)
    search.ask()
    with timed("ten proposals"):
        for _ in range(10):
            search.ask()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    trials = parser.parse_args().trials
    flow.warm_up()
    evaluator = Evaluator(experiment_of(EXPERIMENT), share=False)
    rows = sweep(evaluator, trials)
    searching, evaluating = seconds["search"], seconds["evaluation"]
    print(f"{evaluator.experiment.space.size:,} designs; {trials} evaluated in {evaluating:.1f} s of CPU")
    print(f"search: {searching:.2f} s, {searching / (searching + evaluating):.1%} of the total (target 5%)")
    resume(evaluator, rows, 100_000)
    print(f"100,000 stored results: told in {seconds['resume']:.1f} s")
    print(f"a proposal after those: {100 * seconds['ten proposals']:.0f} ms")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"peak memory, the flow included: {peak:.2f} GB (target 2)")
    sys.exit(peak > 2 or searching > 0.05 * (searching + evaluating))
