"""Making a technology table: the syntheses run on Ray, and each result is kept as it arrives."""

import json
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from filelock import FileLock

from arch_space.technology import CostTable
from dse.runtime.batch import run_batch
from dse.runtime.sandbox import Failure
from neura.synthesis import calibration
from neura.synthesis.library import Library
from userfiles.errors import InputError
from userfiles.folders import cache_folder


def calibrate(liberty: Sequence[Path], name: str, workers: int | None, address: str | None) -> CostTable:
    """Repeats no synthesis that this machine has already had done for these files."""
    library = Library.of(liberty)
    folder = cache_folder() / f"calibration-{library.digest}"
    folder.mkdir(exist_ok=True)
    files = {job.name: folder / f"{job.digest}.json" for job in calibration.JOBS}
    with FileLock(folder / ".lock"):
        calls = {
            job.name: partial(calibration.measure, job)
            for job in calibration.JOBS
            if not files[job.name].exists()
        }
        with closing(run_batch(calls, "syntheses", library, workers=workers, address=address)) as results:
            for job, result in results:
                if isinstance(result, Failure):
                    raise InputError(f"cannot synthesise {job} with these Liberty files: {result.message}")
                (draft := folder / "draft").write_text(json.dumps(result), encoding="utf-8")
                draft.replace(files[job])
    return calibration.fit(library, {job: json.loads(file.read_bytes()) for job, file in files.items()}, name)
