"""Which other kernels a refined array still runs, and how fast."""

import pandas as pd

from dashboards.measures import change, number


def paired(evaluations: pd.DataFrame, first: str, last: str) -> pd.DataFrame:
    """By kernel that ran on the architecture `first`: its row on `last`, with its `time_before`."""
    before, after = (
        evaluations[evaluations["architecture"] == name].set_index("kernel") for name in (first, last)
    )
    ran = before.loc[before["status"] == "ok", "time_us"].rename("time_before")
    return after.join(ran, how="inner").sort_index()


def survey_summary(survey: pd.DataFrame) -> str:
    running = survey[survey["status"] == "ok"]
    ratio = (running["time_us"] / running["time_before"]).median()
    speed = f" The median one's time changes by {change(ratio)}." if len(running) else ""
    return f"The refined array runs {len(running)} of the first one's {len(survey)} bundled kernels.{speed}"


def survey_table(survey: pd.DataFrame) -> pd.DataFrame:
    runs = survey["status"] == "ok"
    table = {
        "Before (µs)": survey["time_before"].map(number),
        "After (µs)": survey["time_us"].map(number),
        "Change": (survey["time_us"] / survey["time_before"])[runs].map(change),
        "Why it does not run": survey["message"][~runs],
    }
    return pd.DataFrame(table, index=survey.index).fillna("").rename_axis("Kernel").reset_index()
