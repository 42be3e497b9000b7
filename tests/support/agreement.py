"""Whether both interpreters and the simulator agree with native code on a kernel."""

import json

from arch_space.build import build_array
from neura import flow
from neura.execution import control_flow
from neura.execution.compare import difference
from neura.flow.sizing import fitted_array
from neura.frontend.load import load_kernel
from neura.options import CompileOptions, KernelSource, MapOptions

SETTINGS = {
    "baseline": CompileOptions("baseline"),
    "full": CompileOptions(),
    **{f"unroll {factor}": CompileOptions(unroll=factor) for factor in (1, 2, 3, 4)},
}
ROOMY_ARRAYS = (
    build_array(4, 4, "mesh", registers=64, config_words=48),
    build_array(4, 4, "king_mesh", registers=64, config_words=48, memory_tiles="all"),
    build_array(4, 4, "torus", registers=64, config_words=48, load_latency=2),
    build_array(4, 4, "mesh", registers=64, config_words=48, hops=2, banks=4),
    build_array(5, 5, "mesh", registers=64, config_words=48, hops=4),
    build_array(4, 4, "mesh", registers=64, config_words=48, hops=3, word_bits=32, lanes=4),
)
# It takes what those cannot hold, so that every kernel reaches the simulator.
DEEP_TILE = build_array(1, 1, registers=1024, config_words=1024)


def write_kernel(folder, source, args, suffix=".c"):
    path, inputs = folder / f"kernel{suffix}", folder / "inputs.json"
    path.write_text(source)
    inputs.write_text(json.dumps({"args": args}))
    return KernelSource(path, inputs=inputs)


def disagreements(source, array=ROOMY_ARRAYS[0], settings=SETTINGS):
    """For each stage that fails, why. An exception is a failure too, so that a long run goes on.

    An `array` of None is the one that `neura run` fits to the kernel.
    """
    try:
        kernel = load_kernel(source)
        cause = difference(kernel.expected, control_flow.interpret(kernel.function, kernel.inputs).state)
    except Exception as error:
        return {"front end": repr(error)}
    if cause:
        return {"control-flow interpreter": cause}
    causes = {name: _disagreement(kernel, SETTINGS[name], array) for name in settings}
    return {name: cause for name, cause in causes.items() if cause}


def _disagreement(kernel, options, array):
    """Compiling checks each graph in the dataflow interpreter; evaluating maps and simulates one."""
    try:
        array = array or fitted_array(kernel, options)
        compiled = flow.compile_kernel(kernel, options, flow.Target.of(array))
        outcome = flow.evaluate(compiled, array, MapOptions(effort=0.25))
        if outcome.evaluation.status in ("unmappable", "not_found"):
            outcome = flow.evaluate(compiled, DEEP_TILE, MapOptions())
    except Exception as error:
        return repr(error)
    if outcome.state is None:
        return f"{outcome.evaluation.status}: {outcome.evaluation.message}"
    return difference(kernel.expected, outcome.state)
