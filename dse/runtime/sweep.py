"""Running an experiment, or resuming it."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dse.experiment.definition import Experiment, load_experiment
from dse.runtime.address import ray_address
from dse.runtime.driver import Driver, Tally
from dse.runtime.inputs import SweepInputs
from dse.runtime.interrupts import deferred_interrupts
from dse.runtime.progress_bar import Show, progress_bar
from dse.runtime.resume import resume
from dse.runtime.scheduler import Scheduler
from dse.runtime.worker import is_warm
from dse.storage.folder import Folder, Location
from dse.storage.lease import Lease, leased
from dse.storage.store import METADATA, Store
from dse.storage.writer import Writer
from userfiles.errors import InputError, unknown

if TYPE_CHECKING:
    from dse.results import Results
    from dse.runtime.cluster import Cluster

log = logging.getLogger("dse")


def default_folder(experiment: Experiment) -> Path:
    return Path("results", experiment.path.stem)


def run(
    experiment: Experiment | Path | str,
    out: Location | None = None,
    *,
    workers: int | None = None,
    address: str | None = None,
    pairs: str | None = None,
) -> "Results":
    """Sweeps an experiment into the folder or URL `out`, computing only what is not stored there.

    `out` is by default `results/` and the file's name. `workers` limits the cores used. `address` is a Ray
    cluster's, by default `RAY_ADDRESS`; with none, Ray starts on this machine. With `pairs`, the
    designs evaluated are not the sampler's but those that `Results.missing` names for that parameter.
    """
    from dse.results import load

    if not isinstance(experiment, Experiment):
        experiment = load_experiment(experiment)
    out = out or default_folder(experiment)
    sweep(experiment, out, workers=workers, address=address, pairs=pairs)
    return load(out)


def sweep(
    experiment: Experiment,
    out: Location,
    *,
    workers: int | None = None,
    address: str | None = None,
    pairs: str | None = None,
) -> None:
    """`run`, without loading the results."""
    check_options(experiment, workers, pairs)
    address, folder = ray_address(address), Folder.at(out)
    with ExitStack() as stack:
        show = stack.enter_context(progress_bar(experiment.planned_designs))
        show(_preparing("reading the kernels"), 0)
        inputs = SweepInputs.read(experiment)
        if pairs or folder.read(METADATA) is not None:
            Store.open(out)  # refuses another format, or pairs of nothing, before anything is written
        check_interrupts = stack.enter_context(deferred_interrupts())
        lease = stack.enter_context(leased(folder, experiment.planned_designs))
        writer = Writer(folder, lease)
        stored = resume(Store(folder), inputs, writer)
        show(_preparing("starting the workers"), len(stored.finished))
        scheduler = Scheduler(inputs, partial(_connect, stack, address, workers))
        driver = Driver(inputs, scheduler, writer, partial(_report, lease, show, check_interrupts))
        if pairs is None:
            driver.search(stored)
        else:
            from dse.results import load

            driver.evaluate(
                stored, map(experiment.space.from_row, load(out).missing(pairs).to_dict("records"))
            )
        lease.note(state="finished")


def check_options(experiment: Experiment, workers: int | None, pairs: str | None) -> None:
    if workers is not None and workers < 1:
        raise InputError(f"workers: expected 1 or more, not {workers}")
    if pairs is not None and pairs not in experiment.space.varied:
        raise InputError(f"pairs: {unknown('varied parameter', pairs, experiment.space.varied)}")


def _connect(stack: ExitStack, address: str | None, workers: int | None) -> "Cluster":
    from dse.runtime.cluster import Cluster, session

    stack.enter_context(session(address, workers))
    cluster = Cluster(workers)
    stack.callback(cluster.cancel)
    if not cluster.cores:
        log.warning("the cluster has no cores yet; waiting for a node to join")
    return cluster


def _report(lease: Lease, show: Show, check_interrupts: Callable[[], None], tally: Tally) -> None:
    lease.note(new_evaluations=tally.new_evaluations, cores=tally.cores)
    if tally.new_evaluations:
        planned = lease.progress.planned_designs
        show(f"{tally.designs:,} of at most {planned:,} designs, on {tally.cores} cores", tally.designs)
    else:
        show(_preparing("compiling the kernels and choosing designs"), tally.designs)
    check_interrupts()


def _preparing(step: str) -> str:
    return step if is_warm() else "first run: compiling the mapper and the simulator, once"
