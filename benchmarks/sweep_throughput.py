"""Real evaluations on one and two workers, and the driver alone with tasks that return at once.

Usage: sweep_throughput.py [real] [driver]. Rates are taken once results flow, so they leave out start-up.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import yaml

from neura.evaluation import Evaluation

QUICKSTART = yaml.safe_load((Path(__file__).resolve().parents[1] / "experiments/quickstart.yaml").read_text())
WARM_SHARE = 0.2
"""Of a run's evaluations, those during which a worker may still be starting."""
_answers: dict[str, Evaluation] = {}


def at_once(design, seed, plugin, compiled):
    """In place of an evaluation: a real one of the kernel on the default array, made once in each worker."""
    from arch_space.build import build_array
    from neura import flow

    if (name := compiled.kernel.name) not in _answers:
        _answers[name] = flow.evaluate(compiled, build_array(), design.map_options).evaluation
    return _answers[name]


def measure(space, workers):
    """The status counts, and for each stored result the wall time and the driver's processor time."""
    from dse.driver import Driver
    from dse.experiment import load_experiment
    from dse.store import Store
    from dse.sweep import sweep

    stamps, record = [], Driver._record

    def stamped(*arguments):
        record(*arguments)
        stamps.append((time.perf_counter(), time.process_time()))

    with tempfile.TemporaryDirectory() as folder, patch.object(Driver, "_record", stamped):
        file = Path(folder, "benchmark.yaml")
        content = {
            "kernels": QUICKSTART["kernels"],
            "space": space | {"unroll": 1},
            "search": {"sampler": "grid"},
        }
        file.write_text(yaml.safe_dump(content, sort_keys=False))
        sweep(load_experiment(file), f"{folder}/out", workers=workers)
        verified = Store.open(f"{folder}/out").table("evaluations", ["verified"])["verified"].to_pylist()
    return sum(verified) / len(verified), stamps


def rate(stamps, start, end, clock=0):
    first, last = int(start * len(stamps)), int(end * len(stamps)) - 1
    return (last - first) / (stamps[last][clock] - stamps[first][clock])


def real():
    space = {"config_words": {"low": 20, "high": 39}} | QUICKSTART["space"]
    rates = []
    for workers in (1, 2):
        verified, stamps = measure(space, workers)
        rates.append(verified * rate(stamps, WARM_SHARE, 1))
    print(f"verified evaluations a second on one core: {rates[0]:.1f} (target: 10 or more)")
    print(f"2 workers against 1: {rates[1] / rates[0]:.2f} times as fast (target: 1.8 or more)")


def driver():
    import sweep_throughput  # by name, so that workers can import the stand-in too

    space = {"config_words": {"low": 20, "high": 69}, "registers": {"low": 8, "high": 80, "step": 8}}
    with patch("dse.jobs.evaluate", sweep_throughput.at_once):
        _, stamps = measure(space | {"effort": list(range(1, 51))}, 2)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    print(f"results a second, over {len(stamps):,}: {rate(stamps, 0.02, 1):.0f} (target: 500 or more)")
    print(f"results a second of the driver's processor time: {rate(stamps, 0.02, 1, clock=1):.0f}")
    print(f"late against early rate: {rate(stamps, 0.9, 1) / rate(stamps, 0.1, 0.2):.2f} (target: about 1)")
    print(f"driver's peak memory: {peak:.0f} MB (target: under 1024)")


if __name__ == "__main__":
    if sys.argv[1:]:
        {"real": real, "driver": driver}[sys.argv[1]]()
    else:
        for part in ("real", "driver"):  # each in a process of its own, for a peak of its own
            subprocess.run([sys.executable, __file__, part], check=True)
