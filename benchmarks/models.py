"""MLPerf Tiny's int8 models: agreement with LiteRT, cycles, the RTL, and the time that a sweep takes."""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
import yaml

from neura import flow
from neura.execution.compare import difference
from neura.execution.simulator import simulate
from neura.flow.architectures import load_architecture
from neura.flow.compiler import Compiled, compile_kernel
from neura.flow.on_rtl import with_rtl_run
from neura.flow.outcome import Outcome
from neura.frontend.load import load_kernel
from neura.ir import RESULT
from neura.options import CompileOptions, KernelSource, MapOptions
from neura.passes.target import Target

HERE = Path(__file__).resolve().parent
FILES = {
    "keyword": "kws_ref_model.tflite",
    "ResNet": "pretrainedResnet_quant.tflite",
    "anomaly": "ad01_int8.tflite",
}
REFERENCE = load_architecture(HERE / "reference4x4.yaml")
SMALL = replace(REFERENCE, memory_bytes=64 << 10, banks=8)
INPUTS = 20

Figure = tuple[str, float, str]
"""What was measured, its value, and a target such as `≥ 5`, if it has one."""


@cache
def compiled(path: Path) -> Compiled:
    return compile_kernel(load_kernel(KernelSource(path)), CompileOptions(), Target.of(REFERENCE))


@cache
def outcome(path: Path, is_small: bool) -> Outcome:
    return verified(flow.evaluate(compiled(path), SMALL if is_small else REFERENCE, MapOptions()))


def verified(result: Outcome) -> Outcome:
    if not result.evaluation.verified:
        raise SystemExit(f"{result.kernel.name}: {result.evaluation.status}: {result.evaluation.message}")
    return result


def cycles(path: Path, is_small: bool = False) -> int:
    return outcome(path, is_small).evaluation.cycles or 0


def speed(paths: dict[str, Path]) -> Iterator[Figure]:
    """First, so that nothing else has raised the peak of memory."""
    flow.warm_up()
    start = process_time()
    assert compiled(paths["ResNet"]).partitions
    yield "ResNet: seconds to compile", (middle := process_time()) - start, ""
    outcome(paths["ResNet"], False)
    yield "ResNet: seconds to evaluate one design", process_time() - middle, "≤ 20"
    yield "ResNet: peak MB", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, "≤ 1000"


def throughput(paths: dict[str, Path]) -> Iterator[Figure]:
    for name, path in paths.items():
        multiply_adds = sum(layer.multiply_adds for layer in compiled(path).kernel.layers)
        yield f"{name}: cycles", cycles(path), ""
        yield f"{name}: multiply-adds a cycle", multiply_adds / cycles(path), "≥ 5" * (name != "anomaly")


def agreement(paths: dict[str, Path]) -> Iterator[Figure]:
    """One bitstream for each model, simulated on each input."""
    for name, path in paths.items():
        mapped, equal = outcome(path, False), 0
        assert mapped.executable
        for seed in range(INPUTS):
            kernel = load_kernel(KernelSource(path, input_seed=seed))
            run = simulate(mapped.executable, kernel.inputs, waves=mapped.evaluation.waves)
            equal += difference(kernel.expected, run.state) is None
        yield f"{name}: inputs on which the array equals LiteRT", equal, f"≥ {INPUTS}"


def onnx() -> Iterator[Figure]:
    """The tests' float networks, each on the array that fits it."""
    sys.path.insert(0, str(HERE.parent / "tests"))
    from support.onnx_models import OnnxWriter, convolutional_network, encoder_layer

    for network in (encoder_layer, convolutional_network):
        network(writer := OnnxWriter())
        with tempfile.TemporaryDirectory() as folder:
            row = flow.run(KernelSource(writer.save(Path(folder, "model.onnx"))), None).evaluation
        yield f"ONNX {network.__name__}: the array agrees with onnxruntime", row.verified, "≥ 1"


def pytorch(python: str) -> Iterator[Figure]:
    """Runs the manual's code, and then on the array each file that it writes."""
    code = re.findall(r"(?s)```py\n(.*?)```", (HERE.parent / "docs/models.md").read_text(encoding="utf-8"))
    code += ["import numpy", "numpy.savez('in', example)", "numpy.save('out', model(example).detach())"]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([python, "-c", "\n".join(code)], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            cause = done.stderr.splitlines()[-1]
            raise SystemExit(f"not run: give a --python with torch, onnxscript and torch-mlir ({cause})")
        expected = np.load(Path(folder, "out.npy")).ravel()
        for name in ("model.onnx", "linalg-on-tensors.mlir", "tosa.mlir"):
            source = KernelSource(Path(folder, name), inputs=Path(folder, "in.npz"))
            state = verified(flow.run(source, REFERENCE, CompileOptions(unroll=1))).state
            found = state.args[-1] if name.endswith("onnx") else state.globals[RESULT]
            error = float(np.abs(found - expected).max() / np.abs(expected).max())
            yield f"{name}: the array's greatest error against PyTorch, in millionths", 1e6 * error, "≤ 100"


def streaming(paths: dict[str, Path]) -> Iterator[Figure]:
    resnet, anomaly = paths["ResNet"], paths["anomaly"]
    yield "ResNet, 64 KB and 8 banks: cycles over unlimited", cycles(resnet, True) / cycles(resnet), "≤ 1.25"
    needed = outcome(anomaly, True).evaluation.dram_bytes / SMALL.dram_bandwidth
    yield "anomaly, 64 KB and 8 banks: cycles", cycles(anomaly, True), ""
    yield "anomaly, 64 KB and 8 banks: cycles over its traffic's", cycles(anomaly, True) / needed, "≤ 1.25"
    weights = sum(layer.multiply_adds for layer in compiled(anomaly).kernel.layers) / SMALL.dram_bandwidth
    yield (
        "anomaly, 64 KB and 8 banks: cycles over all its weights' traffic",
        cycles(anomaly, True) / weights,
        "",
    )


def rtl(paths: dict[str, Path]) -> Iterator[Figure]:
    verified = with_rtl_run(outcome(paths["keyword"], False)).evaluation.verified
    yield "keyword: the RTL gives LiteRT's result in the simulator's cycles", verified, "≥ 1"


def sweep(paths: dict[str, Path]) -> Iterator[Figure]:
    import dse

    experiment = yaml.safe_load((HERE.parent / "experiments/keyword_model.yaml").read_bytes())
    with tempfile.TemporaryDirectory() as folder:
        file, start = Path(folder, "keyword_model.yaml"), perf_counter()
        file.write_text(yaml.safe_dump(experiment | {"kernels": [str(paths["keyword"].resolve())]}))
        results = dse.run(file, Path(folder, "out"), workers=2)
        yield "keyword: seconds for the shipped experiment, on 2 cores", perf_counter() - start, "≤ 600"
        yield "keyword: designs on its front", len(results.pareto()), "≥ 1"


OF_MODELS = (speed, throughput, agreement, streaming, rtl, sweep)
PARTS = [part.__name__ for part in (*OF_MODELS, onnx, pytorch)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=HERE.parents[1] / "shared/models")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--python", default=sys.executable, help="an interpreter that has PyTorch")
    arguments = parser.parse_args()
    paths = {name: arguments.folder / file for name, file in FILES.items()}
    if not all(path.is_file() for path in paths.values()):
        print(f"not run: give a folder with {', '.join(FILES.values())}, from mlcommons/tiny")
        return 1
    parts = {part.__name__: part(paths) for part in OF_MODELS}
    parts |= {"onnx": onnx(), "pytorch": pytorch(arguments.python)}
    missed = False
    for what, value, target in (figure for part in arguments.only for figure in parts[part]):
        fails = bool(target) and (
            value < float(target[2:]) if target[0] == "≥" else value > float(target[2:])
        )
        print(f"{what:66} {round(value, 2):>12,} {target}{'  MISSED' * fails}", flush=True)
        missed |= fails
    return missed


if __name__ == "__main__":
    sys.exit(main())
