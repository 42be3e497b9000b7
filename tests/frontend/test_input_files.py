import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from neura.frontend.inputs import read_inputs, state_json
from neura.frontend.seeded.hints import read_hints
from neura.ir import I64, PTR, Global, Param
from neura.ir.records import Member, dtype_text, parse_dtype, record_dtype
from userfiles.errors import InputError

ITEM = record_dtype([Member(0, np.dtype("u1"), 1), Member(4, np.dtype("f4"), 4)], 8)
PARAMS = [Param("n", I64, np.dtype("u8")), Param("data", PTR, np.dtype("i2")), Param("items", PTR, ITEM)]
GLOBALS = {"gain": Global(bytes(8), np.dtype("f4"))}
CLEAN = [2**64 - 1, [1000, -2, 3, 4], [7, 0.5]]
QUICK = settings(max_examples=300, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


def read(content, name="in.json"):
    if content is not None:
        Path(name).write_bytes(content.encode())
    return state_json(read_inputs(Path(name), PARAMS, globals=GLOBALS))


def failure(content, name="in.json"):
    with pytest.raises(InputError) as raised:
        read(content, name)
    return str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"args": CLEAN}),
        "\ufeff" + json.dumps({"args": CLEAN}, indent=2).replace("\n", " \r\n"),
        '{"args": [18446744073709551615, [[1e3, -2.0], [3, 4]], [[7, 5E-1]]]}',
    ],
)
def test_everyday_spellings(text):
    assert read(text) == {"return": None, "args": CLEAN}


def test_npz_by_name_or_by_position():
    arrays = np.uint64(CLEAN[0]), np.asfortranarray([[1000.0, -2], [3, 4]]), np.array([(7, 0.5)], "u1,f8")
    np.savez("named.npz", **dict(zip(("n", "data", "items"), arrays, strict=True)), gain=[1, 2])
    np.savez_compressed("placed.npz", *arrays)
    assert read(None, "named.npz") == {"return": None, "args": CLEAN, "globals": {"gain": [1, 2]}}
    assert read(None, "placed.npz")["args"] == CLEAN


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (None, ": No such file or directory"),
        ('{"args":\n [1 2]}', ":2: not JSON: Expecting ',' delimiter at '2]}'"),
        ("", ":1: not JSON: Expecting value in an empty file"),
        pytest.param("[" * 100_000, ": lists are nested too deeply, or a number is too long", id="deep"),
        ("[1, [], []]", ': expected {"args": [...]}, with a number or a list for each parameter'),
        ('{"arg": []}', ": unknown key 'arg'; did you mean 'args'?"),
        ('{"args": [], "args": []}', ": the key 'args' is repeated"),
        ('{"args": [1]}', ": 'args' has 1 entries, but the kernel takes 3 (n, data, items)"),
        ('{"args": [[1], [], []]}', ": 'n' is a scalar, so it needs one number"),
        ('{"args": [1, 2, []]}', ": 'data' is an array, so it needs a list of numbers"),
        ('{"args": [1, [1, "2"], []]}', ": 'data' has \"2\" at position 1, which is not a number"),
        ('{"args": [1, [0.5], []]}', ": 'data' has 0.5 at position 0, which is not a whole number"),
        ('{"args": [1, [40000], []]}', ": 'data' has 40000 at position 0, which does not fit int16"),
        ('{"args": [1, [], [1, 1e39]]}', ": 'items' has 1e+39 at position 1, which does not fit float32"),
        ('{"args": [1, [], [1, 2, 3]]}', ": 'items' has 3 numbers, but each of its structs takes 2"),
        ('{"args": [1, [], []], "globals": []}', ": 'globals' must map each name to a number or a list"),
        ('{"args": [1, [], []], "globals": {"gian": 1}}', ": unknown global 'gian'; did you mean 'gain'?"),
        ('{"args": [1, [], []], "globals": {"gain": 1}}', ": 'gain' needs 2 elements, not 1"),
    ],
)
def test_bad_json(text, expected):
    assert failure(text) == f"in.json{expected}"


@pytest.mark.parametrize(
    ("arrays", "expected"),
    [
        ({"n": 1, "data": [1]}, "there is no array for 'items'"),
        ({"n": 1, "dta": [1]}, "unknown array 'dta'; did you mean 'data'?"),
        ({"n": np.array([{}])}, "not an .npz file of numeric arrays"),
    ],
)
def test_bad_npz(arrays, expected):
    np.savez("in.npz", **arrays)
    assert failure(None, "in.npz") == f"in.npz: {expected}"
    assert failure("text", "in.npz") == "in.npz: not an .npz file of numeric arrays"


@pytest.mark.parametrize("dtype", [np.dtype("i4"), np.dtype(bool), record_dtype([Member(8, ITEM, 16)], 32)])
def test_dtypes_survive_as_text(dtype):
    assert parse_dtype(dtype_text(dtype)) == dtype


VALUES = st.recursive(
    st.integers() | st.floats() | st.sampled_from([None, True, "1", {}, 10**400]), st.lists, max_leaves=6
)


@QUICK
@given(st.lists(VALUES, min_size=3, max_size=3) | st.tuples(st.just(1), st.just([]), st.lists(VALUES)))
def test_any_json_is_read_or_refused(args):
    try:
        state = read(json.dumps({"args": args}))
    except InputError as error:
        assert str(error).startswith("in.json: '")
    else:
        assert state["args"][0] == args[0]


@QUICK
@given(st.lists(st.sampled_from([*"ab=[]-., 09e", "..", "sorted:", "a=", "1e999", "9" * 30])).map("".join))
def test_any_hint_is_read_or_refused(text):
    try:
        hints = read_hints(Path("k.c"), f"// inputs: {text}", {"a": np.dtype("i1"), "b": np.dtype("f4")})
    except InputError as error:
        assert str(error).startswith("k.c:1: ")
    else:
        assert all(hint.range is None or hint.range[0] <= hint.range[1] for hint in hints.values())


def test_json_as_windows_saves_it():
    Path("in.json").write_text('{"args": [[1, 2]]}', encoding="utf-16")
    assert read_inputs(Path("in.json"), [Param("a", PTR, np.dtype("i4"))]).args[0].tolist() == [1, 2]
