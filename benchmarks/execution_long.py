"""A kernel of 10^8 iterations through the whole flow: interpreted in full once, simulated up to the limit."""

import sys
import tempfile
from pathlib import Path
from time import process_time

from arch_space.build import build_array
from neura import flow
from neura.frontend.load import load_kernel
from neura.options import CompileOptions, KernelSource, MapOptions

SOURCE = """
unsigned kernel(unsigned char a[10000], unsigned rows[10000]) {
  unsigned all = 0;
  for (int i = 0; i < 10000; i++) {
    unsigned sum = 0;
    for (int j = 0; j < 10000; j++) sum += a[j] ^ i;
    rows[i] = sum;
    all ^= sum;
  }
  return all;
}
"""


def main() -> int:
    flow.warm_up()
    arrays = {name: build_array(4, 4, name) for name in ("mesh", "king_mesh", "torus")}
    start = process_time()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "long.c"
        path.write_text(SOURCE)
        kernel = load_kernel(KernelSource(path))
    compiled = flow.compile_kernel(kernel, CompileOptions(), flow.Target.of(arrays["mesh"]))
    print(f"once for the kernel: {process_time() - start:.1f} s to compile and interpret it in full")
    verified = []
    for name, array in arrays.items():
        start = process_time()
        row = flow.evaluate(compiled, array, MapOptions()).evaluation
        verified.append(row.verified)
        print(
            f"{name:9} {row.status}, {row.cycles} cycles, "
            f"{row.simulated_waves} of {row.waves} waves simulated, "
            f"{process_time() - start:.2f} s (target: ok)"
        )
    return not all(verified)


if __name__ == "__main__":
    sys.exit(main())
