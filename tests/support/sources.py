"""Kernels written inside tests."""

import json
from pathlib import Path
from textwrap import dedent

import pytest

from neura.execution.compare import difference
from neura.execution.control_flow import interpret
from neura.frontend.inputs import state_json
from neura.frontend.load import load_kernel
from neura.options import KernelSource
from userfiles.errors import InputError


def write(text, args=None, name="k.c", **options):
    """Writes into the current folder, so that messages hold short paths."""
    Path(name).write_text(dedent(text).lstrip("\n"), encoding="utf-8")
    if args is not None:
        options["inputs"] = Path("in.json")
        options["inputs"].write_text(json.dumps({"args": args}))
    return KernelSource(Path(name), **options)


def load(text, args=None, **options):
    return checked(write(text, args, **options))


def checked(source):
    """The kernel, whose graph must give what the unoptimised native code gives."""
    kernel = load_kernel(source)
    run = interpret(kernel.function, kernel.inputs)
    assert difference(kernel.expected, run.state) is None
    assert kernel.block_counts == run.block_counts
    return kernel


def result(text, args=None, **options):
    return state_json(load(text, args, **options).expected)


def message(text, args=None, **options):
    with pytest.raises(InputError) as raised:
        load_kernel(write(text, args, **options))
    return str(raised.value)
