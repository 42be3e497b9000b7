"""How mapping time grows from 100 to 1,000 operations, on a 16x16 mesh."""

import resource
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.graphs import loop_body

from arch_space.build import build_array
from neura.mapping.mapper import map_graph
from neura.options import MapOptions

SHAPES = {
    "deep": partial(loop_body, seed=1),
    "wide": partial(loop_body, seed=2, reach=60),
    "memory-bound": partial(loop_body, seed=3, memory=0.35, reach=30),
}


def main() -> int:
    array, seconds, ratio = build_array(16, 16, config_words=32), 0.0, 0.0
    for shape, make in SHAPES.items():
        for size in (100, 200, 500, 1000):
            result = map_graph(make(size), array, MapOptions())
            ii, bound = result.mapping.ii, result.bounds.mii
            print(f"{shape:13} {size:5} operations  II {ii:2}  bound {bound:2}  {result.seconds:6.2f} s")
        seconds, ratio = max(seconds, result.seconds), max(ratio, ii / bound)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"1,000 operations, at worst: {seconds:.1f} s (target: 30), {ratio:.2f} times the bound (target: 3)"
    )
    print(f"peak memory: {megabytes:.0f} MB (target: 1024)")
    return seconds > 30 or ratio > 3 or megabytes > 1024


if __name__ == "__main__":
    sys.exit(main())
