"""Checks a model's generated code against its own runtime, without mapping it."""

from neura.execution.compare import difference
from neura.execution.control_flow import interpret
from neura.frontend.load import load_kernel
from neura.options import KernelSource


def agreeing_kernel(path, **source):
    kernel = load_kernel(KernelSource(path, **source))
    for function in filter(None, (kernel.function, kernel.wide_function)):
        cause = difference(kernel.expected, interpret(function, kernel.inputs).state, kernel.tolerance)
        assert cause is None, cause
    return kernel
