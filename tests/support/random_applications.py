"""Random C programs of several loop nests: in sequence, inside outer loops and branches, on shared arrays.

They exercise cutting into phases and streaming, so values of every kind outlive their loops, and subscripts
run backwards, overlap, or leave their array where a test guards them.
"""

import random

import numpy as np

from arch_space.build import build_array
from neura import flow
from neura.execution import phased
from neura.execution.compare import difference
from neura.execution.simulator import simulate
from neura.frontend.load import load_kernel
from neura.options import CompileOptions, MapOptions
from support.agreement import write_kernel

ROWS, COLUMNS = 13, 18
_ELEMENTS = {"uint8_t": np.uint8, "uint16_t": np.uint16, "uint32_t": np.uint32, "uint64_t": np.uint64}
_GRIDS, _SCALARS = ("a", "b", "c"), ("s", "t", "u")


def application(seed):
    """The source, and three sets of arguments."""
    writer = _Writer(random.Random(seed))
    source = writer.source()
    return source, [writer.arguments(np.random.default_rng([seed, n])) for n in range(3)]


class _Writer:
    def __init__(self, draw):
        self.draw = draw
        self.types = {grid: draw.choice(list(_ELEMENTS)) for grid in _GRIDS}

    def arguments(self, numbers):
        grids = [numbers.integers(0, 200, ROWS * COLUMNS).tolist() for _ in _GRIDS]
        return [*grids, numbers.integers(0, 200, 16).tolist(), int(numbers.integers(0, ROWS - 1))]

    def source(self):
        grids = ", ".join(f"{self.types[grid]} {grid}[{ROWS}][{COLUMNS}]" for grid in _GRIDS)
        scalars = " ".join(f"{self.draw.choice(list(_ELEMENTS))} {name} = 1;" for name in _SCALARS)
        parts = "\n".join(self.part(2) for _ in range(self.draw.randint(2, 4)))
        return (
            f"#include <stdint.h>\nuint32_t kernel({grids}, const uint8_t table[16], int n) {{\n"
            f"{scalars} _Bool flag = 0; float f = 0; const uint8_t *p = table;\n{parts}\n"
            "return s + t + u + flag + (f > 99) + *p;\n}\n"
        )

    def part(self, depth):
        kind = self.draw.choice(["nest"] * 5 + ["step", "temporary", "walk"] + ["loop", "branch"] * depth)
        if kind == "loop":
            index, bound = f"r{depth}", self.draw.choice(["2", "3", "n % 3"])
            inside = "\n".join(self.part(depth - 1) for _ in range(2))
            leave = self.draw.choice(["", "", "if (t % 4 == 0) break;", "if (u % 8 == 1) return s;"])
            return (
                f"for (int {index} = 0; {index} < {bound}; {index}++) {{\n{inside}\ns += {index}; {leave}\n}}"
            )
        if kind == "branch":
            other = self.draw.choice(["", f" else {{\n{self.part(depth - 1)}\n}}"])
            return (
                f"if ({self.draw.choice(['flag', 's & 1', 'n > 5'])}) {{\n{self.part(depth - 1)}\n}}{other}"
            )
        return getattr(self, kind)()

    def step(self):
        grid, scalar = self.draw.choice(_GRIDS), self.draw.choice(_SCALARS)
        return self.draw.choice(
            [
                f"flag = {scalar} % 3 == 0;",
                f"{scalar} += {grid}[n][3]; {grid}[2][n] = {scalar};",
                f"p = table + ((p - table + {scalar}) & 15);",
            ]
        )

    def temporary(self):
        source, target = self.draw.choice(_GRIDS), self.draw.choice(_GRIDS)
        grid = f"for (int i = 0; i < {ROWS}; i++) for (int j = 0; j < {COLUMNS}; j++)"
        return (
            f"{{ uint16_t turned[{COLUMNS}][{ROWS}];\n{grid} turned[j][i] = {source}[i][j] + s;\n"
            f"{grid} {target}[i][j] = turned[{COLUMNS - 1} - j][i]; }}"
        )

    def walk(self):
        grid = self.draw.choice(_GRIDS)
        return self.draw.choice(
            [
                f"for ({self.types[grid]} *q = {grid}[1]; q < {grid}[1] + 14; q += 1 + (*q & 1)) t += ++*q;",
                f"for (int i = 0; i < {COLUMNS}; i++) {{ if ({grid}[n][i] % 16 == 0) break; u += i; }}",
                f"for (int i = 0; i < {ROWS}; i++) {grid}[table[i] % 8][i] += 1;",
            ]
        )

    def nest(self):
        draw, target = self.draw, self.draw.choice(_GRIDS)
        rows = draw.choice([(1, ROWS - 1), (1, ROWS - 1), (2, ROWS - 2), (1, "n")])
        columns = draw.choice([(1, COLUMNS - 1), (2, COLUMNS - 3), (1, "i + 1"), (1, "n + 4")])
        headers = [self.header("i", *rows), self.header("j", *columns)]
        if "i" not in str(columns[1]) and draw.random() < 0.3:
            headers.reverse()
        value = " + ".join(self.operand() for _ in range(draw.randint(1, 3)))
        statement = draw.choice(
            [
                f"{target}[i][j] = {value};",
                f"{target}[i][j] = {value};",
                f"{self.element(target)} += {value};",
                f"if (({value}) & 2) {target}[i][j] = t;",
                f"{draw.choice(_SCALARS)} += {value};",
                f"f = f * 0.5f + (uint8_t)({value});",
                f"{{ uint32_t sum = 0; for (int k = 0; k < {ROWS}; k++) sum += 1u * a[i][k] * b[k][j];"
                " c[i][j] = sum; }",
            ]
        )
        return "\n".join([*headers, statement])

    def header(self, index, low, high):
        if self.draw.random() < 0.25:
            return f"for (int {index} = {high} - 1; {index} >= {low}; {index}--)"
        return f"for (int {index} = {low}; {index} < {high}; {index} += {self.draw.choice([1, 1, 1, 2])})"

    def element(self, grid):
        row = self.draw.choice(["i", "i", "i - 1", "i + 1", f"{ROWS - 1} - i", "3"])
        column = self.draw.choice(["j", "j", "j - 1", "j + 1", f"{COLUMNS - 1} - j", "i"])
        return f"{grid}[{row}][{column}]"

    def operand(self):
        grid = self.draw.choice(_GRIDS)
        others = [f"(i > 2 ? {grid}[i - 3][j] : 7u)", f"table[{self.element(grid)} & 15]", "1u * i * j", "u"]
        return self.element(grid) if self.draw.random() < 0.7 else self.draw.choice(others)


def small_arrays(source):
    """One with few configuration words, and one whose scratchpad holds only what cannot be tiled."""
    is_affine = "*q" not in source and "table[i]" not in source and "break" not in source
    largest = (
        ROWS
        * COLUMNS
        * max(np.dtype(kind).itemsize for name, kind in _ELEMENTS.items() if name in source.split(")")[0])
    )
    return build_array(3, 3, config_words=6), build_array(
        memory_bytes=720 + largest * (not is_affine), banks=4, dram_latency=9
    )


def disagreement(seed, folder):
    """How the program fails on a small array, on its first inputs or on the others; None if it does not."""
    source, argument_sets = application(seed)
    first, *others = [load_kernel(write_kernel(folder, source, arguments)) for arguments in argument_sets]
    for array in small_arrays(source):
        compiled = flow.Compiled(first, CompileOptions(unroll=1), flow.Target.of(array))
        outcome = flow.evaluate(compiled, array, MapOptions(effort=0.25))
        row, executable = outcome.evaluation, outcome.executable
        if not row.verified:
            return f"{row.status}: {row.message}"
        if flow.bound(compiled, array).cycles > row.cycles:
            return "the bound is above the cycles"
        for other in others:
            functions = [phase.graph.function for phase in outcome.phases]
            run = phased.interpret(executable.interface, functions, executable.sequence, other.inputs)
            simulated = simulate(executable, other.inputs, waves=run.waves)
            if cause := difference(other.expected, run.state) or difference(other.expected, simulated.state):
                return f"on other inputs, {cause}"
    return None
