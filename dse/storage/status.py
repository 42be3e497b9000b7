"""How far a sweep is."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from dse.storage.store import Store


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else str(timedelta(seconds=round(seconds)))


@dataclass(frozen=True)
class Status:
    name: str
    state: str
    """`running`, `finished` or `interrupted`."""
    designs: int
    feasible_designs: int
    planned_designs: int
    evaluations: dict[str, int]
    """By status."""
    driver: str | None = None
    cores: int | None = None
    evaluations_per_second: float | None = None
    seconds_left: float | None = None
    """Until all planned designs are evaluated, at this run's rate."""

    @staticmethod
    def of(store: Store) -> "Status":
        progress, experiment = store.progress(), store.experiment
        feasible = store.table("designs", ["feasible"])["feasible"].to_pylist()
        statuses = Counter(store.table("evaluations", ["status"])["status"].to_pylist())
        counts = len(feasible), sum(feasible), experiment.planned_designs, dict(statuses.most_common())
        if not (progress and progress.running):
            finished = progress and progress.state == "finished"
            return Status(experiment.name, "finished" if finished else "interrupted", *counts)
        rate = progress.new_evaluations / max(progress.updated - progress.started, 1)
        left = experiment.planned_designs * len(experiment.kernels) * experiment.seeds - statuses.total()
        driver = f"process {progress.pid} on {progress.host}"
        seconds_left = max(left, 0) / rate if rate else None
        return Status(experiment.name, "running", *counts, driver, progress.cores, rate, seconds_left)

    def __str__(self) -> str:
        state = {
            "running": f"running in {self.driver}, on {self.cores} cores",
            "interrupted": "interrupted; the same `dse run` resumes it",
        }.get(self.state, self.state)
        planned = "" if self.state == "finished" else f" of at most {self.planned_designs:,}"
        kinds = ", ".join(f"{count:,} {status}" for status, count in self.evaluations.items())
        lines = [
            f"{self.name}: {state}",
            f"designs      {self.designs:,}{planned}, {self.feasible_designs:,} feasible",
            f"evaluations  {kinds or 'none'}",
        ]
        if self.seconds_left is not None:
            rate = f"{self.evaluations_per_second:.1f} evaluations a second"
            lines.append(f"time left    up to about {duration(self.seconds_left)}, at {rate}")
        return "\n".join(lines)
