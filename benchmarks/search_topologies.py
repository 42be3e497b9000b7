"""Whether every bundled kernel verifies on every topology, with unit and with realistic latencies."""

import argparse
import sys
from itertools import product

from arch_space.build import build_array
from arch_space.topology import TOPOLOGIES
from arch_space.units import LATENCIES
from neura import flow, kernels
from neura.frontend.load import load_kernel
from neura.options import CompileOptions, MapOptions

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config-words", type=int, default=20)
    parser.add_argument("kernels", nargs="*", default=kernels.names())
    options = parser.parse_args()
    target, verified = flow.Target.of(build_array()), []
    for name in options.kernels:
        compiled = flow.compile_kernel(load_kernel(kernels.bundled(name)), CompileOptions(), target)
        for topology, latencies in product((each for each in TOPOLOGIES if each != "none"), LATENCIES):
            array = build_array(topology=topology, latencies=latencies, config_words=options.config_words)
            evaluation = flow.evaluate(compiled, array, MapOptions()).evaluation
            verified.append(evaluation.verified)
            if not evaluation.verified:
                print(
                    f"{name}, {topology}, {latencies}: {evaluation.status}: {evaluation.message}", flush=True
                )
    print(
        f"verified on 4x4 with {options.config_words} words: {sum(verified)} of {len(verified)} (target all)"
    )
    sys.exit(not all(verified))
