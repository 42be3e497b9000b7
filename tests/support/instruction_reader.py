"""Runs an instruction file from its text alone, with only the integer opcodes of sarchlab/zeonica.

As there, a word has 32 bits, memory is addressed by element, and two valid inputs to a `PHI` are a fault.
Time is that of docs/machine.md. None is an invalid value.
"""

import operator

import yaml

_STEPS = {"EAST": (1, 0), "WEST": (-1, 0), "NORTH": (0, 1), "SOUTH": (0, -1)}
_PURE = {
    **dict.fromkeys(("CONSTANT", "DATA_MOV", "CTRL_MOV", "SEXT", "ZEXT"), int),
    **{"ADD": operator.add, "GEP": operator.add, "SUB": operator.sub, "MUL": operator.mul},
    **{"AND": operator.and_, "OR": operator.or_, "SHL": lambda a, b: a << b % 64, "NOT": operator.not_},
    **{"ICMP_EQ": operator.eq, "ICMP_SGT": operator.gt, "ICMP_SGE": operator.ge},
    "ICMP_ULT": lambda a, b: a % 2**32 < b % 2**32,
    "DIV": lambda a, b: int(a / b),
    "MUL_ADD": lambda a, b, c: a * b + c,
    "SEL": lambda test, then, otherwise: then if test else otherwise,
    "GRANT_PREDICATE": lambda value, test: value if test else None,
}
_FIELDS = {"opcode", "id", "time_step", "invalid_iterations", "src_operands", "dst_operands"}


def run_instructions(text, arguments, memory, cycles):
    """Changes `memory`, and gives what is returned."""
    config = yaml.load(text, yaml.CSafeLoader)["array_config"]
    ii, places, returned = config["compiled_ii"], {}, None
    slots = [[] for _ in range(ii)]
    for core in config["cores"]:
        for group in core["entries"][0]["instructions"]:
            slots[group["index_per_ii"]] += [
                ((core["column"], core["row"]), op) for op in group["operations"]
            ]

    def place(tile, name, leaves):
        if name[0] == "$":
            return tile, name
        other = tuple(map(operator.add, tile, _STEPS[name]))
        return (tile, other) if leaves else (other, tile)

    def read(tile, name):
        if name.startswith(("#", "arg")):
            return int(name[1:]) if name[0] == "#" else arguments[int(name[3:])]
        return places.get(place(tile, name, False))

    for cycle in range(cycles):
        written, stored = {}, {}
        for tile, op in slots[cycle % ii]:
            assert op.keys() <= _FIELDS
            name, inputs = op["opcode"], [read(tile, one["operand"]) for one in op["src_operands"]]
            wave, value = cycle // ii - op["invalid_iterations"], None
            if name in ("PHI", "PHI_START") and wave >= 0:
                first, second = inputs
                assert first is None or second is None
                value = second if first is None else first
            elif None in inputs or (wave < 0 and not name.endswith("_MOV")):
                pass
            elif name == "GRANT_ONCE":
                value = None if wave else inputs[0]
            elif name == "LOAD":
                value = memory[inputs[0]]
            elif name == "STORE":
                stored[inputs[1]] = inputs[0]
            elif name in ("RETURN_VALUE", "RETURN_VOID"):
                returned = inputs[0]
            elif (value := _PURE[name](*inputs)) is not None:
                value = (value + 2**31) % 2**32 - 2**31
            written |= {place(tile, one["operand"], True): value for one in op.get("dst_operands", ())}
        places |= written
        memory |= stored
    return returned
