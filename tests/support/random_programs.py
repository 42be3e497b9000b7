"""Seeded C kernels with inputs. They are free of undefined behaviour, and they end."""

import random
from typing import NamedTuple

SIZE = 32
"""Elements in every buffer."""
INTEGERS = {
    "int8_t": (-(2**7), 2**7),
    "uint8_t": (0, 2**8),
    "int16_t": (-(2**15), 2**15),
    "uint16_t": (0, 2**16),
    "int32_t": (-(2**31), 2**31),
    "uint32_t": (0, 2**32),
    "int64_t": (-(2**63), 2**63),
    "uint64_t": (0, 2**64),
}
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


class Program(NamedTuple):
    source: str
    args: list


class Index(NamedTuple):
    """An `int` expression and the values that it can take, both ends included."""

    text: str
    low: int
    high: int


def random_program(seed):
    return _Writer(seed).program()


class _Expressions(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.types = {name: self.choice([*INTEGERS, "int32_t", "int32_t", "int32_t"]) for name in "abxy"}
        self.real = self.choice(["float", "double"])
        self.uses_reals = self.random() < 0.35
        self.loops = []
        self.arguments = [Index("n", 0, 6), Index("m", -2, 5)]
        self.buffers = ["a", "a", "b", *self.choice([[], [], [], ["p"], ["local"], ["kept"]])]

    def pick(self, **weights):
        return self.choices(list(weights), list(weights.values()))[0]

    def index(self):
        kind = self.pick(affine=10, loaded=1, wrapped=1)
        if kind == "loaded":
            return f"{self.choice('ab')}[{self.affine()}] & {SIZE - 1}"
        return f"(uint32_t){self.integer(1)} % {SIZE}" if kind == "wrapped" else self.affine()

    def affine(self):
        """Offsets stay near one end of their range, so that accesses often collide."""
        variables = [loop for loop in self.loops if self.random() < 0.75]
        variables += [argument for argument in self.arguments if self.random() < 0.08]
        terms, low, high = [], 0, 0
        for variable in variables:
            factor = self.choice([1, 1, 1, 1, 1, 2, 3, 4, -1])
            least, most = sorted((factor * variable.low, factor * variable.high))
            if high + most - low - least < SIZE:
                terms.append(variable.text if factor == 1 else f"{factor} * {variable.text}")
                low, high = low + least, high + most
        return " + ".join([*terms, str(min(self.choice([0, 0, 0, 1, 1, 2, 3]) - low, SIZE - 1 - high))])

    def element(self):
        return f"{self.choice(self.buffers)}[{self.index()}]"

    def leaf(self):
        kind = self.pick(element=6, scalar=3, index=2, constant=1, table=0.3, byte=0.2)
        if kind == "element":
            return self.element()
        if kind == "table":
            return f"table[{self.choice('xy')} & 7]"
        if kind == "byte":
            return f"((uint8_t *)a)[{self.affine()}]"
        if kind == "index":
            return self.choice(self.loops or self.arguments).text
        return self.choice(
            ["x", "y", "sum"] if kind == "scalar" else ["1", "2", "3", "7", "(-1)", "255", "1000"]
        )

    def integer(self, depth=2):
        if depth == 0 or self.random() < 0.2:
            return self.leaf()
        x, y = self.integer(depth - 1), self.integer(depth - 1)
        narrow, wide = self.choice(list(INTEGERS)), self.choice(["uint32_t", "uint32_t", "uint64_t"])
        bits, signed = int(wide[4:6]), self.choice([wide, wide[1:]])
        forms = {
            f"(({wide}){x} {self.choice('++-*')} ({wide}){y})": 8,
            f"((int16_t){x} {self.choice('+-*')} (int16_t){y})": 3,
            f"({x} {self.choice('&|^')} {y})": 3,
            f"(({narrow}){x})": 2,
            f"({self.choice('~!')}{x})": 0.7,
            f"(({wide}){x} << ({y} & {bits - 1}))": 0.7,
            f"(({signed}){x} >> ({y} & {bits - 1}))": 0.7,
            f"(({signed}){x} {self.choice(['>>', '/', '%'])} {self.randint(1, 9)})": 1,
            f"(({signed}){y} > 0 ? ({signed}){x} {self.choice('/%')} ({signed}){y} : 5)": 1,
            f"({x} {self.choice('<>')} {y} ? {x} : {y})": 1.5,
            f"({self.condition(0)} ? {x} : {y})": 1.5,
            f"((uint64_t){x} < {SIZE} ? b[{x}] : 0)": 0.7,
            f"abs((int16_t){x})": 0.4,
        }
        if self.uses_reals:
            real = self.floating(depth - 1)
            forms[f"(fabs({real}) < 1e4 ? (int){real} : 0)"] = 1
        return self.pick(**forms)

    def floating(self, depth=2):
        if depth == 0 or self.random() < 0.2:
            element = f"f[{self.affine()}]"
            return self.choice([element, element, element, "r", "0.75f", f"({self.real}){self.leaf()}"])
        x, y, suffix = self.floating(depth - 1), self.floating(depth - 1), "f" * (self.real == "float")
        forms = {
            f"({x} {self.choice('++-**/')} {y})": 10,
            f"({x} {self.choice(COMPARISONS)} {y} ? {x} : -{y})": 1,
            f"{self.choice(['fmin', 'fmax'])}{suffix}({x}, {y} + 0.3f)": 1,
            f"{self.choice(['sqrt', 'fabs', 'floor'])}{suffix}({x})": 1,
            f"{self.choice(['exp', 'sin', 'tanh'])}{suffix}(f[{self.affine()}])": 0.5,
            f"(float)({x} * 1.1)": 0.5,
        }
        return self.pick(**forms)

    def condition(self, depth=1):
        index = self.choice(self.loops or self.arguments).text
        forms = {
            f"{self.leaf()} {self.choice(COMPARISONS)} {self.leaf()}": 3,
            f"({self.leaf()} & {self.choice('1123')})": 3,
            f"{index} {self.choice(COMPARISONS)} {self.randint(0, 4)}": 2,
        }
        if self.uses_reals:
            forms[f"f[{self.affine()}] {self.choice(COMPARISONS)} r"] = 1
        if depth:
            forms[f"({self.condition(0)} {self.choice(['&&', '||'])} {self.condition(0)})"] = 1.5
        return self.pick(**forms)


class _Writer(_Expressions):
    def __init__(self, seed):
        super().__init__(seed)
        self.returns = self.choice(["void", "int32_t", "uint64_t", "int16_t"])
        self.tangled = self.random() < 0.55  # the rest are counted nests, which the optimiser changes most
        self.budget = self.randint(3, 7)
        self.depth = self.names = 0

    def program(self):
        body = self.block(nest=True)
        while self.budget > 0:
            body += self.block(nest=self.random() < 0.6)
        types, real = self.types, self.real
        text = "\n".join(body)
        locals_ = {
            "p[": f"{types['a']} *p = m & 1 ? a : {'b' if types['a'] == types['b'] else 'a'};",
            "local[": f"int16_t local[{SIZE}];\n  for (int i = 0; i < {SIZE}; i++) local[i] = i;",
        }
        params = f"{types['a']} *a, {types['b']} *b, {real} *f, int n, int m, {types['x']} x"
        result = "(uint64_t)x * 3 + y + sum"
        lines = [
            *(f"#include <{header}.h>" for header in ("math", "stdint", "stdlib")),
            "static const int16_t table[8] = {3, -1, 400, 0, 9, -77, 2, 31};",
            f"uint32_t kept[{SIZE}] = {{5, 6, 7}};",
            f"{self.returns} kernel({params}) {{",
            f"  {types['y']} y = {self.randint(0, 9)};",
            f"  int sum = 0, fuel = {self.randint(0, 9)};",
            f"  {real} r = 0.5;",
            *(f"  {declaration}" for use, declaration in locals_.items() if use in text),
            *_indented(body),
            "done:" if "goto done" in text else "",
            f"  f[{SIZE - 1}] = r;" if self.uses_reals else "",
            f"  b[{SIZE - 1}] = {result};" if self.returns == "void" else f"  return {result};",
            "}",
        ]
        reals = [self.randint(-40, 40) / self.choice([1, 8, 10]) for _ in range(SIZE)]
        buffers = [[self.number(name) for _ in range(SIZE)] for name in "ab"]
        counts = [self.choice([0, 1, 2, 3, 4, 5, 5, 6, 6]), self.randint(-2, 5)]
        return Program("\n".join(filter(None, lines)) + "\n", [*buffers, reals, *counts, self.number("x")])

    def number(self, name):
        low, high = INTEGERS[self.types[name]]
        small = self.randint(max(low, -9), 40)
        return self.choice(
            [small, small, small, small, self.randrange(low, high), self.choice([low, high - 1, 0])]
        )

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def block(self, nest=False):
        lines = self.counted_loop() if nest else self.statement()
        while self.budget > 0 and self.random() < 0.4:
            lines += self.statement()
        return lines

    def statement(self):
        self.budget -= 1
        kinds = {"assignment": 6}
        if self.tangled and self.depth:
            kinds["escape"] = 2
        if self.budget > 0 and self.depth < 3:
            kinds |= {"counted_loop": 4, "branch": 2}
            if self.tangled:
                kinds |= {"open_loop": 2, "switch": 1, "gotos": 1}
        return getattr(self, self.pick(**kinds))()

    def assignment(self):
        element, scalar, value = self.element(), self.choice("xy"), self.integer(self.choice([1, 1, 2]))
        forms = {
            f"{element} = {value};": 5,
            f"{element} = (uint64_t){element} {self.choice('++-*^')} {value};": 3,
            f"{element} = (uint32_t){self.element()} + (uint32_t){self.element()};": 2,
            f"{scalar} = {value};": 1,
            f"{scalar} = (uint64_t){scalar} {self.choice('++-*^|&')} {value};": 3,
            f"sum {self.choice('++-')}= (int16_t){value};": 2,
            f"if ({value} {self.choice('<>')} {scalar}) {scalar} = {value};": 1,
        }
        if self.uses_reals:
            operator = self.choice(["=", "+=", "+=", "*="])
            forms |= {
                f"f[{self.index()}] {operator} {self.floating()};": 7,
                f"r {operator} {self.floating()};": 6,
            }
        return [self.pick(**forms)]

    def escape(self):
        leave = "return;" if self.returns == "void" else f"return {self.leaf()};"
        inside = ["break;", "break;", "continue;", "continue;"] if self.depth else []
        return [f"if ({self.condition()}) {self.choice([*inside, leave, 'goto done;'])}"]

    def body(self, index=None):
        self.depth += 1
        self.loops += [index] * (index is not None)
        lines = self.block()
        self.loops = [loop for loop in self.loops if loop is not index]
        self.depth -= 1
        return _indented(lines + self.assignment() * (self.random() < 0.25))

    def counted_loop(self):
        def constant(number):
            return Index(str(number), number, number)

        start = self.choice(
            [*[constant(0)] * 7, constant(1), constant(-1), self.arguments[1], *self.loops * 2]
        )
        ends = [constant(self.choice([1, 2, 3, 4, 5, 7, 8, 9, 12])), *self.arguments[:1]] * 3
        loaded = Index(f"(int)(b[{self.affine()}] & 3)", 0, 3)
        end = self.choice([*ends, self.arguments[1], loaded, *self.loops * 2])
        step, inclusive = self.choice([1, 1, 1, 1, 2, 3]), self.random() < 0.2
        name, kind = self.name("i"), self.choice(["int", "int", "int", "long", "int8_t"])
        if self.random() < 0.25:
            header = f"{name} = {end.text}; {name} >{'=' * inclusive} {start.text}; {name} -= {step}"
            low, high = start.low + (not inclusive), end.high
        else:
            header = f"{name} = {start.text}; {name} <{'=' * inclusive} {end.text}; {name} += {step}"
            low, high = start.low, end.high - (not inclusive)
        return [f"for ({kind} {header}) {{", *self.body(Index(name, low, max(low, high))), "}"]

    def open_loop(self):
        condition, name = self.condition(), self.name("w")
        opening, closing = self.choice(
            [
                (f"while ({condition} && fuel-- > 0) {{", "}"),
                ("do {", f"}} while ({condition} && fuel-- > 0);"),
                (f"for (uint8_t {name} = {self.leaf()}; {name}; {name} >>= 2) {{", "}"),
                (f"for ({self.types['a']} *{name} = a + n; {name} != a; ) {{ y ^= *--{name};", "}"),
            ]
        )
        return [opening, *self.body(), closing]

    def branch(self):
        lines = [f"if ({self.condition()}) {{", *_indented(self.block())]
        return lines + (["} else {", *_indented(self.block()), "}"] if self.random() < 0.5 else ["}"])

    def switch(self):
        lines = [f"switch ({self.leaf()} & 3) {{"]
        for label in self.sample(["case 0:", "case 1:", "case 2:", "default:"], self.randint(2, 3)):
            lines += [label, *_indented(self.statement() + ["break;"] * (self.random() < 0.7))]
        return [*lines, "}"]

    def gotos(self):
        """A loop with two entries."""
        top, middle = self.name("top"), self.name("middle")
        return [
            f"if ({self.condition()}) goto {middle};",
            f"{top}:",
            *self.statement(),
            f"{middle}:",
            *self.statement(),
            f"if ({self.condition()} && fuel-- > 0) goto {top};",
        ]


def _indented(lines):
    return [f"  {line}" for line in lines]
