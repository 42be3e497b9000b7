"""The results folder within a refinement's, which has the bundled kernels on its first array and its last."""

import pandas as pd

from dashboards.survey import paired
from dse.storage.folder import Folder, Location
from dse.storage.store import METADATA, Store


def survey_folder(refinement: Location) -> str:
    location = str(refinement)
    path, mark, options = location.partition("?") if "://" in location else (location, "", "")
    return f"{path.rstrip('/')}/bundled{mark}{options}"


def read_survey(refinement: Store) -> pd.DataFrame:
    """Empty if there is none."""
    folder = Folder.at(survey_folder(refinement.folder.argument))
    if folder.read(METADATA) is None:
        return pd.DataFrame()
    store = Store(folder)
    names = list(store.experiment.space.architectures)
    return paired(store.table("evaluations").to_pandas(), names[0], names[-1])
