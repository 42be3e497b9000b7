"""How figures are named and written."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class Measure(NamedTuple):
    name: str
    label: str
    unit: str
    maximise: bool = False
    error: float = 0
    """Values that differ by a smaller share than this cannot be told apart."""

    @property
    def title(self) -> str:
        """For an axis or a column."""
        return f"{capital(self.label)} ({self.unit})" if self.unit else capital(self.label)

    @property
    def sign(self) -> int:
        """Multiplied by this, less is better."""
        return -1 if self.maximise else 1

    @property
    def superlative(self) -> str:
        return f"{'highest' if self.maximise else 'lowest'} {self.label}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(value: Any) -> str:
    """A cell as people read it: whole numbers in full, others to four digits, and a dash for none."""
    if pd.isna(value):
        return "–"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def change(ratio: float) -> str:
    """A ratio as a signed percentage or, from twofold up, as a factor."""
    if not np.isfinite(ratio):
        return "–"
    if ratio >= 2:
        return f"×{ratio:,.1f}"
    if abs(ratio - 1) < 1e-9:
        return "same"
    return f"{ratio - 1:+.{1 if abs(ratio - 1) >= 1e-3 else 2}%}".replace("-", "−")


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def listed(words: list[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
