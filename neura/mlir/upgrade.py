"""Respells the `tosa` and `linalg` of MLIR 20 as current MLIR wants them. Each operation keeps its line.

It works on text, since no parser that is at hand reads the old forms.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from neura.llvm.structure.syntax import split

_TOSA = re.compile(
    r'(?P<result>%[\w$.-]+) = "?tosa\.(?P<name>\w+)"?\s*\(?(?P<operands>[^(){}<>:\n]*)\)?\s*'
    r"(?:<?\{(?P<attributes>.*?)\}>?)?\s*"
    r": \((?P<types>[^()]*)\) -> (?P<type>tensor<[^<>]*>|!tosa\.shape<\d+>)"
)
_RESOURCE = re.compile(r'"?([\w$.-]+)"?: "0x[0-9A-Fa-f]{8}([0-9A-Fa-f]*)"')
"""The first four bytes are its alignment."""
_LOCATION = re.compile(r'(?m)^#loc\w* = .*| loc\((?:"[^"]*"|[^()"]|\((?:"[^"]*"|[^()"])*\))*\)')
_ALIGNMENT = re.compile(r" \{alignment = \d+(?: : i64)?\}")
_ENUMERATIONS = {"nan_mode": "nan_mode", "rounding_mode": "rounding_mode", "mode": "resize_mode"}
_TRANSPOSED_PRODUCT = re.compile(r"linalg\.(batch_)?matmul_transpose_([ab])\b")


def upgraded(text: str) -> str:
    """Also without locations, and with resources in place."""
    body, _, trailer = text.partition("{-#")
    resources = dict(_RESOURCE.findall(trailer))
    body = re.sub(
        r'dense_resource<"?([\w$.-]+)"?>',
        lambda use: f'dense<"0x{resources[use[1]]}">' if use[1] in resources else use[0],
        _ALIGNMENT.sub("", _LOCATION.sub("", body)),
    )
    body = _TRANSPOSED_PRODUCT.sub(_with_indexing_maps, body).replace(
        "bufferization.to_memref", "bufferization.to_buffer"
    )
    constants: dict[str, str] = {}
    return _TOSA.sub(partial(_upgraded_operation, constants), body)


def _with_indexing_maps(product: re.Match[str]) -> str:
    batch = "b, " if product[1] else ""
    subscripts = ("k, m", "k, n", "m, n") if product[2] == "a" else ("m, k", "n, k", "m, n")
    maps = ", ".join(f"affine_map<({batch}m, n, k) -> ({batch}{pair})>" for pair in subscripts)
    return f"linalg.{product[1] or ''}matmul indexing_maps = [{maps}]"


@dataclass
class _TosaOperation:
    result: str
    name: str
    operands: list[str]
    types: list[str]
    attributes: dict[str, str]
    type: str
    constants: dict[str, str]
    """The elements of each `tosa.const` so far."""
    before: list[str] = field(default_factory=list)

    def element(self, position: int | None = None) -> str:
        """Of an operand, or of the result."""
        return re.findall(r"[a-wyz]+\d+(?=>)", self.type if position is None else self.types[position])[0]

    def pop_numbers(self, key: str) -> list[str]:
        return re.findall(r"-?\d+", self.attributes.pop(key).partition(":")[2])

    def pop_scalar(self, key: str) -> str:
        """An attribute of its own, or one in `quantization_info`; else 0."""
        quantised = re.search(rf"\b{key} = (-?\d+)", self.attributes.get("quantization_info", ""))
        return quantised[1] if quantised else self.attributes.pop(key, "0").partition(" :")[0]

    def pop_constant_operand(self, position: int) -> list[str]:
        del self.types[position]
        return re.findall(r"-?\d+", self.constants.get(self.operands.pop(position), ""))

    def add_tensor(self, element: str, *numbers: str) -> None:
        spelt = [f"{number}.0" if "f" in element and number.isdigit() else number for number in numbers]
        type = f"tensor<{len(numbers)}x{element}>"
        self._add(len(self.operands), "const", f"dense<[{', '.join(spelt)}]> : {type}", type)

    def add_shape(self, numbers: Sequence[str], position: int | None = None) -> None:
        listed = f"[{', '.join(numbers)}]" if numbers else ""
        values, type = f"dense<{listed}> : tensor<{len(numbers)}xindex>", f"!tosa.shape<{len(numbers)}>"
        self._add(len(self.operands) if position is None else position, "const_shape", values, type)

    def _add(self, position: int, name: str, values: str, type: str) -> None:
        value = f"%operand{len(self.before)}_of_{self.result[1:]}"
        self.before.append(f'{value} = "tosa.{name}"() <{{values = {values}}}> : () -> {type}')
        self.operands.insert(position, value)
        self.types.insert(position, type)

    def __str__(self) -> str:
        attributes = ", ".join(
            f"{key} = {value}" for key, value in self.attributes.items() if key != "quantization_info"
        )
        call = f'"tosa.{self.name}"({", ".join(self.operands)}) {f"<{{{attributes}}}>" if attributes else ""}'
        return " ".join([*self.before, f"{self.result} = {call} : ({', '.join(self.types)}) -> {self.type}"])


def _upgraded_operation(constants: dict[str, str], match: re.Match[str]) -> str:
    entries = (entry.partition("=") for entry in split(match["attributes"] or "", ","))
    attributes = {key.strip(): value.strip() for key, _, value in entries}
    operands, types = split(match["operands"], ","), split(match["types"], ",")
    if len(operands) != len(types) or not all(operand.startswith("%") for operand in operands):
        return match[0]
    op = _TosaOperation(match["result"], match["name"], operands, types, attributes, match["type"], constants)
    for key in _ENUMERATIONS.keys() & attributes.keys():
        if word := re.fullmatch(r'"?(\w+)"?', attributes[key]):
            attributes[key] = f"#tosa.{_ENUMERATIONS[key]}<{word[1]}>"
    old_operands, upgrade = _UPGRADES.get(op.name, ((), None))
    if upgrade and len(operands) in old_operands:
        try:
            upgrade(op)
        except LookupError:  # it is malformed, and MLIR will say how
            return match[0]
    return str(op) + "\n" * match[0].count("\n")


def _constant(op: _TosaOperation) -> None:
    op.attributes["values"] = op.attributes.pop("value", "") or op.attributes["values"]
    op.constants[op.result] = op.attributes["values"].rpartition(":")[0]


def _shapes(op: _TosaOperation, keys: Sequence[str]) -> None:
    for key in keys:
        op.add_shape(op.pop_numbers(key))


def _zero_points(op: _TosaOperation, **operands: int | None) -> None:
    for key, position in operands.items():
        op.add_tensor(op.element(position), op.pop_scalar(key))


def _convolution(op: _TosaOperation) -> None:
    _zero_points(op, input_zp=0, weight_zp=1)
    op.attributes.setdefault("acc_type", op.element())
    op.attributes.pop("out_shape", None)


def _pooling(op: _TosaOperation) -> None:
    _zero_points(op, input_zp=0, output_zp=None)
    op.attributes.setdefault("acc_type", op.element() if "f" in op.element() else "i32")


def _transpose(op: _TosaOperation) -> None:
    op.attributes["perms"] = f"array<i32: {', '.join(op.pop_constant_operand(1))}>"


def _pad(op: _TosaOperation) -> None:
    if op.types[1].startswith("tensor"):
        count = 2 * op.type.count("x")
        amounts = op.pop_constant_operand(1)
        op.add_shape(amounts * (count // len(amounts)) if amounts else amounts, position=1)
    if len(op.operands) == 2:
        _zero_points(op, input_zp=0)
    elif "x" not in op.types[2]:  # the value had no dimension
        element = op.element(2)
        del op.types[2]
        op.add_tensor(
            element, op.constants[op.operands.pop()].strip().removeprefix("dense<").removesuffix(">")
        )


def _clamp(op: _TosaOperation) -> None:
    element = op.element()
    for end in ("min", "max") if "min_fp" in op.attributes else ():
        whole, real = op.pop_scalar(f"{end}_int"), op.pop_scalar(f"{end}_fp")
        half = 1 << int(re.sub(r"\D", "", element)) - 1
        op.attributes[f"{end}_val"] = (
            f"{real if 'f' in element else min(max(int(whole), -half), half - 1)} : {element}"
        )


def _rescale(op: _TosaOperation) -> None:
    op.add_tensor("i32" if op.attributes["scale32"] == "true" else "i16", *op.pop_numbers("multiplier"))
    op.add_tensor("i8", *op.pop_numbers("shift"))
    _zero_points(op, input_zp=0, output_zp=None)
    rounding = "DOUBLE" if op.attributes.pop("double_round") == "true" else "SINGLE"
    op.attributes["rounding_mode"] = f"#tosa.rounding_mode<{rounding}_ROUND>"
    for key, position in (("input_unsigned", 0), ("output_unsigned", None)):
        op.attributes.setdefault(key, str(op.element(position).startswith("u")).lower())


def _integer_division(op: _TosaOperation) -> None:
    op.name = "intdiv"


_UPGRADES: dict[str, tuple[Sequence[int], Callable[[_TosaOperation], None]]] = {
    **dict.fromkeys(("const", "const_shape"), ((0,), _constant)),
    **dict.fromkeys(("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d"), ((3,), _convolution)),
    "avg_pool2d": ((1,), _pooling),
    "matmul": ((2,), partial(_zero_points, a_zp=0, b_zp=1)),
    "negate": ((1,), partial(_zero_points, input_zp=0, output_zp=None)),
    "mul": ((2,), lambda op: op.add_tensor("i8", op.pop_scalar("shift"))),
    "reshape": ((1,), partial(_shapes, keys=["new_shape"])),
    "slice": ((1,), partial(_shapes, keys=["start", "size"])),
    "tile": ((1,), partial(_shapes, keys=["multiples"])),
    "resize": ((1,), partial(_shapes, keys=["scale", "offset", "border"])),
    "transpose": ((2,), _transpose),
    "pad": ((2, 3), _pad),
    "clamp": ((1,), _clamp),
    "rescale": ((1,), _rescale),
    "int_div": ((2,), _integer_division),
}
"""For each operation that has changed, how many operands it had, and what makes it current."""
