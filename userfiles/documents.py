"""Checking a user's YAML file against a model, so that a mistake is one message with its line and key."""

import math
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import core_schema

from userfiles.errors import InputError, unknown
from userfiles.yaml_tree import Keys, read_tree

T = TypeVar("T")

_EXPECTED = {
    "dict_type": "keys with values",
    "model_type": "keys with values",
    "list_type": "a list",
    "tuple_type": "a list",
    "string_type": "text",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
}


class Mistake(ValueError):
    """A wrong value. `keys` lead to it from the value that is being checked."""

    def __init__(self, cause: str, *keys: str | int) -> None:
        super().__init__(cause)
        self.keys = keys


class Section(BaseModel):
    """Keys with values. An unknown key is a mistake, and a key left blank has its default."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, use_attribute_docstrings=True)

    @classmethod
    def expand(cls, written: Any) -> Any:
        """The full form of a section that has a shorter one."""
        return written

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, written: Any) -> Any:
        given = cls.expand(written)
        if not isinstance(given, dict):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in known:
                raise Mistake(unknown("key", clip(key), known), key)
        return {key: value for key, value in given.items() if value is not None}


def load_document(path: Path, interpret: Callable[[Any], T]) -> T:
    """What `interpret` makes of the file's content. It may raise `Mistake` or pydantic's error."""
    content, lines = read_tree(Path(os.path.expanduser(path)))
    try:
        return interpret(content)
    except (Mistake, ValidationError) as error:
        mistake = _as_mistake(error)
    written = _written_part(content, mistake.keys)
    line = next(lines[written[:n]] for n in range(len(written), -1, -1) if written[:n] in lines)
    name = "".join(f"[{key}]" if isinstance(key, int) else f".{clip(key)}" for key in written)
    raise InputError(f"{path}:{line}: {name.removeprefix('.')}{': ' if name else ''}{mistake}")


@contextmanager
def within(*keys: str | int) -> Iterator[None]:
    """Places the mistakes found inside the block under these keys."""
    try:
        yield
    except (Mistake, ValidationError) as error:
        mistake = _as_mistake(error)
        raise Mistake(str(mistake), *keys, *mistake.keys) from None


def _as_mistake(error: Mistake | ValidationError) -> Mistake:
    if isinstance(error, Mistake):
        return error
    first = error.errors(include_url=False)[0]
    keys, cause = first["loc"], first.get("ctx", {}).get("error")
    if isinstance(cause, Mistake):
        return Mistake(str(cause), *keys, *cause.keys)
    if first["type"] == "missing":
        return Mistake(f"key '{keys[-1]}' is missing", *keys[:-1])
    if first["type"] == "too_short":
        return Mistake("needs at least one entry", *keys)
    if first["type"] == "too_long":
        return Mistake(f"more than the limit of {first['ctx']['max_length']:,} entries", *keys)
    if first["type"] in _EXPECTED:
        return Mistake(str(expected(_EXPECTED[first["type"]], first["input"])), *keys)
    return Mistake(first["msg"], *keys)


def _written_part(content: Any, keys: Keys) -> Keys:
    """Drops the keys that only the full form of a shorthand has."""
    written = []
    for key in keys:
        children = dict(enumerate(content)) if isinstance(content, list) else content
        if isinstance(children, dict) and key in children:
            written.append(key)
            content = children[key]
    return tuple(written)


def clip(text: str) -> str:
    """A user's text, short and printable enough for a message."""
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[:80])
    return shown + "..." * (len(text) > 80)


def expected(what: str, found: Any) -> Mistake:
    kinds = {list: "a list", dict: "keys with values", type(None): "nothing"}
    shown = kinds.get(type(found)) or f"'{clip(str(found))}'"
    return Mistake(f"expected {what}, not {shown}")


def as_list(written: Any) -> list[Any]:
    return written if isinstance(written, list) else [written]


def _as_float(written: Any) -> float:
    try:
        return float(written)
    except (TypeError, ValueError):
        return math.nan


def read_whole(written: Any, low: int, high: int) -> int:
    value = _as_float(written)
    if not (low <= value <= high and value.is_integer()):
        raise expected(f"a whole number from {low} to {high}", written)
    return int(value)


def read_number(written: Any, low: float, high: float) -> float:
    value = _as_float(written)
    if not low <= value <= high:
        raise expected(f"a number from {low:g} to {high:g}", written)
    return value


def read_name(written: Any, what: str, known: Iterable[str], aliases: Mapping[str, str] | None = None) -> str:
    """One of `known`, whatever its capitals and whichever of `-`, `_` and a blank parts its words."""
    if written is None or isinstance(written, list | dict):
        raise expected("a name", written)
    names = {name: name for name in known}
    spellings = {_bare(spelling): name for spelling, name in {**(aliases or {}), **names}.items()}
    if _bare(str(written)) not in spellings:
        raise Mistake(unknown(what, clip(str(written)).lower(), names))
    return spellings[_bare(str(written))]


def _bare(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


def _read_bytes(written: Any) -> int:
    """A number of bytes, perhaps in KB, MB or GB, which are powers of 1024."""
    found = re.fullmatch(r"([\d.e+_]{1,20})\s*(?:([kmg])i?)?b?", str(written).lower())
    size = _as_float(found[1]) * 1024 ** " kmg".index(found[2] or " ") if found else math.nan
    if not (1 <= size <= 2**40 and size.is_integer()):
        raise expected("a size such as 4096, 64KB or 2MB", written)
    return int(size)


class Read:
    """Marks a field: `read` makes its value from what was written, and `schema` tells editors about it."""

    def __init__(self, read: Callable[[Any], Any], **schema: Any) -> None:
        self.read = read
        self.schema = schema

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return core_schema.no_info_plain_validator_function(self.read)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        return dict(self.schema)


def whole(low: int, high: int) -> Read:
    return Read(lambda text: read_whole(text, low, high), type="integer", minimum=low, maximum=high)


def number(low: float, high: float) -> Read:
    return Read(lambda text: read_number(text, low, high), type="number", minimum=low, maximum=high)


def one_of(what: str, known: Collection[str], aliases: Mapping[str, str] | None = None) -> Read:
    return Read(lambda text: read_name(text, what, known, aliases), enum=list(known))


def bits(*widths: int, unit: str = "bits") -> Read:
    def read(written: Any) -> int:
        if _as_float(written) not in widths:
            raise expected(f"{', '.join(map(str, widths[:-1]))} or {widths[-1]} {unit}", written)
        return int(float(written))

    return Read(read, enum=list(widths))


BYTES = Read(_read_bytes, type=["integer", "string"])
