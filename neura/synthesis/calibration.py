"""Fits a technology table to the results of the jobs, by non-negative least squares on relative errors.

First each part's prices are fitted to that part alone, and then how parts combine to the whole arrays.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from arch_space.activity import Activity
from arch_space.cost.bills import Terms
from arch_space.cost.events import Events
from arch_space.cost.logic import DELAY_TERMS, Logic
from arch_space.technology import CostTable
from neura.synthesis.jobs import JOBS, Result, measure
from neura.synthesis.library import Library

__all__ = ["JOBS", "fit", "measure"]

Samples = Sequence[tuple[Terms, float]]

_ALU_LEVELS = 11.5
"""The mapper's delay through a whole ALU, in levels of multiplexers."""
_SRAM_LEAKAGE_IN_FLIP_FLOPS = 1 / 40
"""Of a bit: a quarter of the transistors, each of the low-standby kind."""
_WIRE_FLIP_FLOPS_PER_PITCH = 1 / 1500
"""A repeated wire's delay, in flip-flops' delays for each flip-flop's side of length."""


def fit(library: Library, results: Mapping[str, Result], name: str) -> CostTable:
    """`results` are `measure`'s, by each job's name."""
    arrays = [(job.sample[0], results[job.name]) for job in JOBS if job.part == "array"]
    figures = _library_figures(library, [result for _, result in arrays])
    written = {"name": name, **figures, "parts": _part_prices(results)}
    level = _level(results) / library.settings.flip_flop_ns
    table = CostTable.model_validate(
        written | {"array": {"area": {"level": level}, "delay": {}, "energy": {}}}
    )
    measured = [(Logic(array, table), result) for array, result in arrays]
    prices = {
        "area": _area_prices(measured) | {"level": level},
        "delay": _delay_prices(measured),
        "energy": _energy_prices(measured),
    }
    return CostTable.model_validate(_rounded(written | {"array": prices}))


def least_squares(samples: Samples, scales: Iterable[float] | None = None) -> dict[str, float]:
    """A price for each term. Errors count relative to `scales`, or else to the values themselves.

    Terms that come out negative are dropped, the worst first, and the rest fitted again.
    """
    names = list(dict.fromkeys(term for terms, _ in samples for term in terms))
    values = np.array([value for _, value in samples])
    weights = 1 / np.maximum(values if scales is None else list(scales), 1e-12)
    counts = (
        np.array([[terms.get(term, 0) for term in names] for terms, _ in samples], float) * weights[:, None]
    )
    norms, kept = np.maximum(np.linalg.norm(counts, axis=0), 1e-300), np.ones(len(names), bool)
    while True:
        prices = np.zeros(len(names))
        prices[kept] = np.linalg.lstsq((counts / norms)[:, kept], values * weights)[0]
        if not (prices < 0).any():
            return dict(zip(names, (np.where(prices < 1e-9, 0, prices) / norms).tolist(), strict=True))
        kept[prices.argmin()] = False


def _part_prices(results: Mapping[str, Result]) -> dict[str, dict[str, dict[str, float]]]:
    samples = defaultdict(list)
    for job in (job for job in JOBS if job.part != "array"):
        samples[job.bill.part].append((job.bill, results[job.name]))
    prices = {}
    for part, some in samples.items():
        areas = [result["area_um2"] for _, result in some]
        prices[part] = {
            figure: least_squares([(bill.size, result[figure]) for bill, result in some], areas)
            for figure in ("area_um2", "hurry_um2", "flip_flops")
        }
        for figure, terms in (("delay_ns", "depth"), ("gates_ns", "depth"), ("energy_pj", "work")):
            if given := [
                (getattr(bill, terms), result[figure]) for bill, result in some if getattr(bill, terms)
            ]:
                prices[part][figure] = least_squares(given)
    return prices


def _library_figures(library: Library, arrays: Sequence[Result]) -> dict[str, float]:
    """Means over the cells that synthesis chose."""
    counts = sum((Counter(result["cells"]) for result in arrays), Counter[str]())
    cells = [(library.cells[name], count) for name, count in counts.items() if name in library.cells]
    flip_flops = [(library.clock_pj(cell), count) for cell, count in cells if cell.clock]
    settings, flip_flop = library.settings, library.flip_flop
    leakage = sum(cell.leakage_mw * n for cell, n in cells) / sum(cell.area_um2 * n for cell, n in cells)
    return {
        "volts": library.volts,
        "flip_flop_ns": settings.flip_flop_ns,
        "clock_pj": sum(energy * count for energy, count in flip_flops) / sum(n for _, n in flip_flops),
        "leakage_mw_per_mm2": 1e6 * leakage,
        "sram_bit_um2": settings.sram_bit_um2,
        "sram_leakage_mw_per_mm2": 1e6
        * _SRAM_LEAKAGE_IN_FLIP_FLOPS
        * flip_flop.leakage_mw
        / settings.sram_bit_um2,
        "wire_ns_per_mm": 1000 * _WIRE_FLIP_FLOPS_PER_PITCH * settings.flip_flop_ns / flip_flop.area_um2**0.5,
    }


def _level(results: Mapping[str, Result]) -> float:
    """The mapper's delay through a two-way multiplexer, in this library."""
    alus = (
        job for job in JOBS if job.part == "block" and job.sample.kind == "alu" and len(job.sample.units) > 1
    )
    return fmean(results[job.name]["gates_ns"] for job in alus) / _ALU_LEVELS


def _delay_prices(measured: Sequence[tuple[Logic, Result]]) -> dict[str, float]:
    """Which path is the longest depends on the prices, so the two are found in turn."""
    prices = dict(zip(DELAY_TERMS, (1.2, 0.6, 0.4, 0.2), strict=True))
    for _ in range(5):
        prices = least_squares(
            [(logic.longest_path(prices), result["delay_ns"]) for logic, result in measured]
        )
    return prices


def _area_prices(measured: Sequence[tuple[Logic, Result]]) -> dict[str, float]:
    return least_squares([(_summed(logic.area_terms()), result["area_um2"]) for logic, result in measured])


def _energy_prices(measured: Sequence[tuple[Logic, Result]]) -> dict[str, float]:
    runs = [(Events(logic), run) for logic, result in measured for run in result["runs"]]
    samples = [(dict(_summed(events.terms(_activity(run)))), run["switching_pj"]) for events, run in runs]
    return least_squares(samples)


def _activity(run: Result) -> Activity:
    operations = {(unit, bits): count for unit, bits, count in run["activity"]["operations"]}
    return Activity(**run["activity"] | {"operations": operations})


def _summed(by_heading: Mapping[str, Terms]) -> Terms:
    sums: dict[str, float] = defaultdict(float)
    for terms in by_heading.values():
        for term, count in terms.items():
            sums[term] += count
    return sums


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(one) for key, one in value.items()}
    return float(f"{value:.4g}") if isinstance(value, float) else value
