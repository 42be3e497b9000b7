"""How long an experiment would take, from a sample of its designs on this machine."""

import pickle
import random
from collections.abc import Iterator
from contextlib import closing
from statistics import fmean
from typing import Any, NamedTuple

from dashboards.measures import count
from dse.experiment.definition import Experiment
from dse.experiment.design import Design
from dse.experiment.space import Space
from dse.runtime.inputs import SweepInputs
from dse.runtime.packing import PackedCompilation
from dse.runtime.progress_bar import progress_bar
from dse.runtime.scheduler import compile_job, evaluation_job, setting_of
from dse.runtime.worker import Runner
from dse.storage.status import duration

SAMPLE_DESIGNS = 12
SAMPLE_SECONDS = 5


class SampleTimes(NamedTuple):
    sampled: int
    """Evaluations that were timed."""
    evaluation_seconds: float
    compile_seconds: float
    """For the settings met in the sample."""


def dry_run_text(experiment: Experiment, cores: int) -> str:
    """What `dse run --dry-run` prints."""
    space, planned = experiment.space, experiment.planned_designs
    axes = " x ".join(f"{len(values)} {name}" for name, values in space.varied.items())
    evaluations = planned * len(experiment.kernels) * experiment.seeds
    with progress_bar(None) as show:
        show("timing a sample of the designs", 0)
        sample = estimate(SweepInputs(experiment))
    seconds = (sample.compile_seconds + evaluations * sample.evaluation_seconds) / cores
    seconds = min(seconds, experiment.search.seconds or seconds)
    most = "at most " if experiment.search.sampler == "auto" or experiment.search.seconds else ""
    return (
        f"space        {count(space.size, 'design')}{axes and f' ({axes})'}\n"
        f"to evaluate  {most}{count(planned, 'design')}, in {count(evaluations, 'evaluation')}\n"
        f"time         {most}about {duration(seconds)} on {count(cores, 'core')}, start-up aside "
        f"({sample.sampled} sampled evaluations took {sample.evaluation_seconds:.3f} s each)"
    )


def estimate(inputs: SweepInputs) -> SampleTimes:
    pickled = {f"kernel {name}": pickle.dumps(inputs.kernel(name)) for name in inputs.notes}
    keys: dict[tuple[Any, ...], str] = {}
    compiling: list[float] = []
    evaluating: list[float] = []
    with closing(Runner()) as runner:
        for design in _sample(inputs.experiment.space):
            for name in inputs.notes:
                kernel, setting = f"kernel {name}", setting_of(design)
                if (name, setting) not in keys:
                    keys[name, setting] = str(len(keys))
                    result, seconds = runner.run(
                        compile_job(inputs.experiment.limits, setting, kernel), pickled
                    )
                    compiling.append(seconds)
                    if isinstance(result, PackedCompilation):
                        pickled[keys[name, setting]] = pickle.dumps(result)
                if (key := keys[name, setting]) in pickled:
                    evaluating.append(
                        runner.run(evaluation_job(inputs, design, 0, kernel, key), pickled).seconds
                    )
            if sum(compiling) + sum(evaluating) > SAMPLE_SECONDS:
                break
    return SampleTimes(len(evaluating), fmean(evaluating or [0]), sum(compiling))


def _sample(space: Space) -> Iterator[Design]:
    draw = random.Random(0)
    indices = dict.fromkeys(draw.randrange(space.size) for _ in range(SAMPLE_DESIGNS))
    return (space.design(space.point_at(index)) for index in indices)
