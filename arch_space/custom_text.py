"""A custom unit's body for people: as one expression, and as C that compiles to the same unit."""

from collections import Counter
from collections.abc import Sequence

from arch_space.custom_units import Body, BodyStep, CustomUnit, Term

_INFIX = {"add": "+", "sub": "-", "mul": "*", "and": "&", "or": "|", "xor": "^", "shl": "<<", "ashr": ">>"}
_INFIX |= {"lshr": ">>", "fadd": "+", "fsub": "-", "fmul": "*", "fdiv": "/"}
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_FORMS = {
    **{name: f"{{0}} {sign} {{1}}" for name, sign in _INFIX.items()},
    **dict.fromkeys(("mul_add", "fmul_fadd"), "{0} * {1} + {2}"),
    **{"fadd_fadd": "{0} + {1} + {2}", "sel": "{0} ? {1} : {2}", "not": "!{0}", "fneg": "-{0}"},
}
_WRAPPING = ("add", "sub", "mul", "mul_add", "shl")
_ON_UNSIGNED = ("lshr", "zext", "cast.uitofp", "umul_high")
_CALLS = {"fabs": "fabs", "fsqrt": "sqrt", "fmin": "fmin", "fmax": "fmax"}


def expression(body: Body) -> str:
    """Without types. A step that is used twice is named, and defined at the end."""
    uses = Counter(term for step in body.steps for term in step.operands)
    texts: dict[Term, str] = {}
    named = []
    for step in body.steps:
        operands = [texts.get(term, term.text) for term in step.operands]
        name, _, variant = step.operation.partition(".")
        form = _FORMS.get(name) or (
            f"{{0}} {_RELATIONS[variant[-2:]]} {{1}}" if variant[-2:] in _RELATIONS else ""
        )
        text = (
            form.format(*operands)
            if form
            else f"{variant if name == 'cast' else name}({', '.join(operands)})"
        )
        if uses[step.result] > 1:
            named.append(f"{step.result} = {text}")
        else:
            texts[step.result] = f"({text})" if form else text
    return f"{text} where {', '.join(named)}" if named else text


def c_files(units: Sequence[CustomUnit]) -> dict[str, str]:
    """What goes beside an architecture file that has these units."""
    return {"units.c": c_source(units)} if units else {}


def c_source(units: Sequence[CustomUnit]) -> str:
    return "#include <math.h>\n#include <stdint.h>\n" + "".join(map(_c_function, units))


def _c_function(unit: CustomUnit) -> str:
    name, (inputs, steps) = unit
    lines = [f"\n{_c_type(steps[-1].result)} {name}({', '.join(f'{_c_type(x)} {x}' for x in inputs)}) {{"]
    for step in steps:
        if step.table:
            whole = _c_type(step.result._replace(type=f"i{step.result.bits}"))
            entries = ", ".join(_c_value(Term(f"i{step.result.bits}", str(word))) for word in step.table)
            lines.append(f"  static const {whole} {step.result}_table[] = {{{entries}}};")
        lines.append(f"  {_c_type(step.result)} {step.result} = {_c_step(step)};")
    return "\n".join([*lines, f"  return {steps[-1].result};", "}", ""])


def _c_type(term: Term, sign: str = "") -> str:
    return {"f32": "float", "f64": "double", "i1": "_Bool"}.get(term.type, f"{sign}int{term.bits}_t")


def _c_value(term: Term) -> str:
    if not term.is_literal:
        return term.text
    text = term.text.replace("inf", "INFINITY").replace("nan", "NAN")
    return (
        f"({_c_type(term)}){text}ULL"
        if term.type == "i64" and abs(int(text)) >= 2**31
        else f"({_c_type(term)}){text}"
        if term.type == "f32"
        else text
    )


def _reinterpreted(text: str, source: Term, target: Term) -> str:
    return f"((union {{ {_c_type(source)} from; {_c_type(target)} to; }}){{{text}}}).to"


def _c_step(step: BodyStep) -> str:
    (name, _, variant), first, result = step.operation.partition("."), step.operands[0], step.result
    operands = [_c_value(term) for term in step.operands]
    if name in _WRAPPING:  # signed overflow is undefined in C
        operands[0] = f"(uint{max(result.bits, 32)}_t){operands[0]}"
    elif step.operation in _ON_UNSIGNED or (name == "icmp" and variant[0] == "u"):
        operands = [f"({_c_type(first, 'u')}){text}" for text in operands]
    if name in _FORMS:
        return _FORMS[name].format(*operands)
    if name in _CALLS:
        return f"{_CALLS[name]}{'f' * (result.bits == 32)}({', '.join(operands)})"
    if name in ("icmp", "fcmp"):
        return _c_comparison(name, variant, *operands)
    if name.endswith("mul_high"):
        wide = "__int128" if result.bits == 64 else "long long"
        return f"({'unsigned ' * (name[0] == 'u')}{wide}){operands[0]} * {operands[1]} >> {result.bits}"
    if name == "table":
        entry = f"{result}_table[{operands[0]} & {len(step.table) - 1}]"
        return (
            _reinterpreted(entry, result._replace(type=f"i{result.bits}"), result)
            if result.type[0] == "f"
            else entry
        )
    if variant == "bitcast":
        return _reinterpreted(operands[0], first, result)
    if result.type == "i1":
        return f"{operands[0]} & 1"
    sign = "-" * (first.type == "i1" and step.operation in ("sext", "cast.sitofp"))
    return f"({_c_type(result, 'u' * (variant == 'fptoui'))}){sign}{operands[0]}"


def _c_comparison(name: str, predicate: str, a: str, b: str) -> str:
    if predicate[-2:] not in _RELATIONS:
        return {"ord": f"!isunordered({a}, {b})", "uno": f"isunordered({a}, {b})", "true": "1"}.get(
            predicate, "0"
        )
    plain = f"{a} {_RELATIONS[predicate[-2:]]} {b}"
    if name == "icmp" or (predicate[0] == "u") == (predicate[1:] == "ne"):
        return plain
    return f"isunordered({a}, {b}) || {plain}" if predicate[0] == "u" else f"islessgreater({a}, {b})"
