"""Real evaluations on one and two workers, and the driver alone with tasks that return at once.

Usage: sweep_throughput.py [real | driver]. Rates are taken once results flow, so they leave out start-up.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import yaml

from dse.runtime.jobs import Evaluated, evaluate

QUICKSTART = yaml.safe_load((Path(__file__).resolve().parents[1] / "experiments/quickstart.yaml").read_text())
WARM_SHARE = 0.2
"""Of a run's evaluations, those during which a worker may still be starting."""
_answers: dict[str, Evaluated] = {}


def at_once(design, seed, plugin, kernel, compilation):
    """In place of an evaluation: a real one of the kernel made once in each worker."""
    if (name := kernel.name) not in _answers:
        _answers[name] = evaluate(design, seed, plugin, kernel, compilation)
    return _answers[name]


def measure(space, workers, resume=False, seeds=1):
    """The share of verified rows, and for each result the wall time and the driver's processor time."""
    from dse.experiment.definition import load_experiment
    from dse.runtime.driver import Driver
    from dse.runtime.sweep import sweep
    from dse.storage.store import Store

    stamps, record = [], Driver._record

    def stamped(*arguments):
        record(*arguments)
        stamps.append((time.perf_counter(), time.process_time()))

    with tempfile.TemporaryDirectory() as folder, patch.object(Driver, "_record", stamped):
        file = Path(folder, "benchmark.yaml")
        content = {
            "kernels": QUICKSTART["kernels"],
            "space": {"unroll": 1} | space,
            "search": {"sampler": "grid"},
            "seeds": seeds,
        }
        file.write_text(yaml.safe_dump(content, sort_keys=False))
        sweep(load_experiment(file), f"{folder}/out", workers=workers)
        if resume:
            start = time.perf_counter()
            sweep(load_experiment(file), f"{folder}/out")
            print(f"resuming after {len(stamps):,} evaluations: {time.perf_counter() - start:.1f} s")
        verified = Store.open(f"{folder}/out").table("evaluations", ["verified"])["verified"].to_pylist()
    return sum(verified) / len(verified), stamps


def rate(stamps, start, end, clock=0):
    first, last = int(start * len(stamps)), int(end * len(stamps)) - 1
    return (last - first) / (stamps[last][clock] - stamps[first][clock])


def real():
    # On two cores the driver and Ray compete with the second worker, the more so the shorter the tasks.
    met = []
    for unroll, repeats in ((1, 100), ("auto", 25)):
        space = {"config_words": {"low": 20, "high": 19 + repeats}, "unroll": unroll} | QUICKSTART["space"]
        runs = [measure(space, workers) for workers in (1, 2)]
        one, two = (verified * rate(stamps, WARM_SHARE, 1) for verified, stamps in runs)
        print(f"unroll {unroll}: verified evaluations a second on one worker: {one:.1f} (target: 25 or more)")
        print(f"unroll {unroll}: 2 workers are {two / one:.2f} times as fast as 1 (target: 1.8 or more)")
        fed = rate(runs[1][1], WARM_SHARE, 1, clock=1) / one
        print(f"unroll {unroll}: by its processor time, one driver can feed about {fed:.0f} cores")
        met.append(two >= 1.8 * one and one >= 25)
    verified, stamps = measure(QUICKSTART["space"] | {"unroll": "auto"}, 1, seeds=20)
    print(
        f"the quickstart's own arrays, with 20 seeds: {verified * rate(stamps, WARM_SHARE, 1):.1f} a second"
    )
    return all(met)


def driver():
    import sweep_throughput  # by name, so that workers can import the stand-in too

    space = {"config_words": {"low": 20, "high": 69}, "registers": {"low": 8, "high": 80, "step": 8}}
    with patch("dse.runtime.jobs.evaluate", sweep_throughput.at_once):
        _, stamps = measure(space | {"effort": list(range(1, 51))}, 2, resume=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    print(f"results a second, over {len(stamps):,}: {rate(stamps, 0.02, 1):.0f} (target: 500 or more)")
    print(f"results a second of the driver's processor time: {rate(stamps, 0.02, 1, clock=1):.0f}")
    print(
        f"last third against first: {rate(stamps, 0.68, 1) / rate(stamps, 0.02, 0.34):.2f} (target: about 1)"
    )
    print(f"driver's peak memory, resuming included: {peak:.0f} MB (target: under 1024)")
    return rate(stamps, 0.02, 1) >= 500 and peak < 1024


if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit(not {"real": real, "driver": driver}[sys.argv[1]]())
    # Each in a process of its own, for a peak of its own.
    sys.exit(max(subprocess.run([sys.executable, __file__, part]).returncode for part in ("real", "driver")))
