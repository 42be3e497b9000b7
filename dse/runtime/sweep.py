"""Running an experiment, or resuming it."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dse.experiment.definition import Experiment, load_experiment
from dse.runtime.address import ray_address
from dse.runtime.batch import check_workers
from dse.runtime.driver import Driver, Tally
from dse.runtime.inputs import SweepInputs
from dse.runtime.interrupts import deferred_interrupts
from dse.runtime.progress_bar import Show, progress_bar
from dse.runtime.resume import resume
from dse.runtime.scheduler import Scheduler
from dse.runtime.worker import is_warm
from dse.storage.folder import Folder, Location
from dse.storage.lease import Lease, leased
from dse.storage.preparation import refuse_foreign_files, upgrade_tables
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
    scheduler: Scheduler | None = None,
) -> None:
    """`run`, without loading the results. Sweeps of the same kernels may share a `scheduler`."""
    check_options(experiment, workers, pairs)
    address, folder = ray_address(address), Folder.at(out)
    with ExitStack() as stack:
        show = stack.enter_context(progress_bar(experiment.planned_designs))
        show(_preparing("reading the kernels"), 0)
        earlier = _earlier_sweep(folder, needed=bool(pairs))
        inputs = SweepInputs(experiment, earlier.metadata if earlier else None)
        last_run = earlier and earlier.progress()
        check_interrupts = stack.enter_context(deferred_interrupts())
        lease = stack.enter_context(leased(folder, experiment.planned_designs))
        upgrade_tables(Store(folder))
        writer = Writer(folder, lease)
        stored = resume(folder, inputs, writer)
        show(_preparing("starting the workers"), len(stored.finished))
        scheduler = scheduler or lazy_scheduler(inputs, stack, address, workers)
        driver = Driver(inputs, scheduler, writer, partial(_report, lease, show, check_interrupts))
        concluded = inputs.conclusion(len(stored.finished))
        if pairs:
            from dse.results import load

            missing = load(out).missing(pairs).to_dict("records")
            driver.evaluate(stored, map(inputs.experiment.space.from_row, missing))
        elif last_run and last_run.concluded == concluded and not stored.unfinished:
            lease.note(concluded=concluded)  # `auto` would compile and bound everything to find that out
        elif driver.search(stored):
            lease.note(concluded=inputs.conclusion(driver.designs))
        lease.note(state="finished")


def _earlier_sweep(folder: Folder, *, needed: bool) -> Store | None:
    """Refuses a later format, or a user's own files, before anything is written."""
    store = Store(folder)
    if needed or folder.read(METADATA) is not None:
        _ = store.metadata
        return store
    refuse_foreign_files(store)
    return None


def check_options(experiment: Experiment, workers: int | None, pairs: str | None) -> None:
    check_workers(workers)
    if pairs is not None and pairs not in experiment.space.varied:
        raise InputError(f"pairs: {unknown('varied parameter', pairs, experiment.space.varied)}")


def lazy_scheduler(
    inputs: SweepInputs, stack: ExitStack, address: str | None, workers: int | None
) -> Scheduler:
    """It starts Ray when it first has work, and ends it when the stack closes."""
    return Scheduler(inputs, partial(_connect, stack, address, workers))


def _connect(stack: ExitStack, address: str | None, workers: int | None) -> "Cluster":
    from dse.runtime.cluster import connect  # Ray is slow to import

    return connect(stack, address, workers)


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
