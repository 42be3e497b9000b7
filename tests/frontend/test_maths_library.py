"""One maths library everywhere."""

import json
import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.sources import load, write

from neura import libm
from neura.ir.opcodes import BINARY_MATH, MATH

HEAD = "#include <math.h>\n// inputs: x=0.01..0.99\n"


def test_every_function_is_within_two_units_of_the_last_place():
    names = [name for name in MATH if name not in ("round", "acosh")]
    operands = {name: "x[i], 0.3" if name in BINARY_MATH else "x[i]" for name in names}
    body = "".join(f"y[{at}][i] = {name}({operands[name]});" for at, name in enumerate(names))
    head = f"{HEAD}void kernel(double x[50], double y[{len(names)}][50])"
    x, y = load(f"{head} {{ for (int i = 0; i < 50; i++) {{ {body} }} }}").expected.args
    for name, found in zip(names, y.reshape(-1, 50), strict=True):
        wanted = [getattr(math, name)(value, *[0.3] * (name in BINARY_MATH)) for value in x]
        assert found.tolist() == pytest.approx(wanted, rel=3 * np.finfo(float).eps, abs=0), name


def test_results_do_not_depend_on_the_processor():
    loop = "for (int i = 0; i < 3000; i++) x[i] = exp(9 * x[i]) + sin(9 * x[i]) + pow(x[i], 0.7);"
    write(f"{HEAD}void kernel(double x[3000]) {{ {loop} }}")
    plain = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-FMA,-AVX2,-FMA4"}
    command = [sys.executable, "-c", "from neura.cli import main; main()", "interpret", "k.c", "--json"]
    elsewhere = subprocess.run(command, env=os.environ | plain, capture_output=True, check=True).stdout
    assert json.loads(elsewhere)["args"][0] == load(Path("k.c").read_text()).expected.args[0].tolist()


def test_the_library_takes_nothing_inexact_from_the_system():
    listed = subprocess.run(["nm", "-uj", libm.object_file()], capture_output=True, text=True, check=True)
    assert set(listed.stdout.split()) <= {"fma", "sqrt", "_GLOBAL_OFFSET_TABLE_"}
