"""How long an experiment would take, from a sample of its designs on this machine."""

import pickle
import random
import time
from collections.abc import Iterator
from contextlib import closing
from statistics import fmean
from typing import Any, NamedTuple

from dse.inputs import Inputs
from dse.scheduler import compile_job, evaluation_job
from dse.space import Design, Space
from dse.worker import Job, Runner
from neura import flow

SAMPLE_DESIGNS = 12
SAMPLE_SECONDS = 5


class Estimate(NamedTuple):
    sampled: int
    """Evaluations that were timed."""
    evaluation_seconds: float
    compile_seconds: float
    """For the settings met in the sample."""


def estimate(inputs: Inputs) -> Estimate:
    compiled: dict[tuple[Any, ...], Any] = {}
    compiling: list[float] = []
    evaluating: list[float] = []
    with closing(Runner()) as runner:
        runner.prepare()

        def timed(job: Job, shared: bytes, times: list[float]) -> Any:
            start = time.perf_counter()
            result = runner.run(job, shared)
            times.append(time.perf_counter() - start)
            return result

        for design in _sample(inputs.experiment.space):
            setting = design.compile_options, flow.Target.of(design.array)
            for name, kernel in inputs.kernels.items():
                if (name, setting) not in compiled:
                    job = compile_job(inputs.experiment.limits, *setting)
                    compiled[name, setting] = timed(job, pickle.dumps(kernel), compiling)
                if isinstance(compiled[name, setting], bytes):
                    timed(evaluation_job(inputs, design, 0), compiled[name, setting], evaluating)
            if sum(compiling) + sum(evaluating) > SAMPLE_SECONDS:
                break
    return Estimate(len(evaluating), fmean(evaluating or [0]), sum(compiling))


def _sample(space: Space) -> Iterator[Design]:
    draw = random.Random(0)
    indices = dict.fromkeys(draw.randrange(space.size) for _ in range(SAMPLE_DESIGNS))
    return (space.design(space.point_at(index)) for index in indices)
