import random
import re
from pathlib import Path

import pytest
from support.mlir import FLATTEN, LOWER, TO_DATAFLOW, function_in, optimised

from arch_space.build import build_array
from neura.cli.interpret import interpret
from neura.cli.opt import opt
from neura.frontend.mlir import to_llvm
from neura.mlir.mapped import read_mapped
from neura.mlir.module import MAX_FILE_BYTES
from neura.mlir.text import function_text, read_functions
from neura.options import KernelSource
from neura.passes.pipelines import baseline, executable
from userfiles.errors import InputError

HERE = Path(__file__).parent
LOOP = (HERE / "loop.mlir").read_text()
FAULTS = [pair.strip().split("\n") for pair in (HERE / "faults.txt").read_text().split("\n\n")[1:]]
MAPPED = [*TO_DATAFLOW, "--insert-data-mov", "--map-to-accelerator"]


@pytest.fixture
def said(tmp_path, monkeypatch):
    """What an action says about `k.mlir`."""
    monkeypatch.chdir(tmp_path)

    def message(text, action=read_functions):
        Path("k.mlir").write_bytes(text if isinstance(text, bytes) else text.encode())
        with pytest.raises(InputError) as caught:
            action(Path("k.mlir"))
        return str(caught.value)

    return message


def kernel(statement):
    header = "func.func @k(%x: i32, %c: i1, %m: memref<4xi32>) -> i32"
    return f"memref.global @table : memref<1xi8>\n{header} {{\n{statement}\nreturn %x : i32\n}}"


@pytest.mark.parametrize(("statement", "message"), FAULTS)
def test_a_faulty_statement(said, statement, message):
    assert said(kernel(statement)) == f"k.mlir:3: {message}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"\xff\xfe", " is saved as UTF-16; save it as UTF-8"),
        (" " * (MAX_FILE_BYTES + 1), " is larger than the limit of 16 MB"),
        ("module {" * 100, "1: operations nest more than 64 deep"),
        ("#a = " + "[" * 5000, "1: brackets nest too deeply"),
        (
            "func.func @k(%x: i8) -> (i8, i8) { return %x, %x : i8, i8 }",
            "1: a kernel returns at most one value, not 2",
        ),
        ('func.func @k(%x: i8 {neura.dtype = "text"}) { return }', "1: 'text' is not a numeric NumPy dtype"),
        (
            "func.func @k() attributes {neura.orderings = [1]} { return }",
            "1: the attribute 'neura.orderings' is malformed",
        ),
        (
            '"func.func"() <{sym_name = "k", function_type = () -> ()}> ({\n^a: neura.br to ^a }) : () -> ()',
            "2: the entry block cannot be branched to",
        ),
        (
            'func.func @k() attributes {dataflow_mode = "predicate"} { neura.br to ^a ^a: neura.yield }',
            "1: a dataflow function has one block",
        ),
        (
            "llvm.mlir.global @g() : i8 {\n %0 = llvm.mlir.constant(1 : i8) : i8\n llvm.return %0 : i8\n}\n"
            "llvm.func @k() {\n %p = llvm.mlir.addressof @g : !llvm.ptr\n llvm.return\n}",
            "1: its initialiser is computed; give its value as an attribute",
        ),
        ("llvm.func @k(%x: i8) {\n llvm.fence seq_cst\n llvm.return\n}", "2: an array cannot run llvm.fence"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_faulty_file(said, text, message):
    assert said(text) == f"k.mlir:{message}"


def test_a_missing_file(said):
    assert said("", lambda _: read_functions(Path("none.mlir"))) == "none.mlir: No such file or directory"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            FLATTEN[2:],
            "no function is marked: --transform-ctrl-to-data-flow needs --assign-accelerator first",
        ),
        (
            ["--assign-accelerator", "--fold-constant"],
            "total: --fold-constant needs --lower-affine --convert-scf-to-cf --lower-arith-to-neura "
            "--lower-memref-to-neura --lower-llvm-to-neura first",
        ),
        ([*LOWER, *FLATTEN[1:]], "total: --transform-ctrl-to-data-flow needs --canonicalize-live-in first"),
        (
            [*LOWER, *FLATTEN[::2]],
            "total: --transform-ctrl-to-data-flow needs --leverage-predicated-value first",
        ),
        ([*LOWER, "--init-pattern"], "total: --init-pattern needs --transform-ctrl-to-data-flow first"),
        (
            [*LOWER, "--fuse-loop-control"],
            "total: --fuse-loop-control needs --transform-ctrl-to-data-flow first",
        ),
        ([*TO_DATAFLOW, "--map-to-accelerator"], "total: --map-to-accelerator needs --insert-data-mov first"),
        ([*TO_DATAFLOW, "--generate-code"], "total: --generate-code needs --map-to-accelerator first"),
    ],
)
def test_a_pass_out_of_order_names_the_one_it_needs(said, flags, message):
    assert said(LOOP, lambda path: opt([str(path), *flags])) == f"k.mlir: {message}"


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("--fold-constants", "unknown flag '--fold-constants'; did you mean '--fold-constant'?"),
        ("--fold-constant=1", "--fold-constant takes no options"),
        ("other.mlir", "neura opt takes one file, not 2"),
        ("--map-to-accelerator=sed=1", "--map-to-accelerator: unknown option 'sed'; did you mean 'seed'?"),
        ("--map-to-accelerator=seed=x", "--map-to-accelerator: the seed is a whole number, not 'x'"),
        ("--map-to-accelerator=seed=1 seed=2", "--map-to-accelerator: 'seed' is given twice"),
    ],
)
def test_a_faulty_flag(said, argument, message):
    assert said(LOOP, lambda path: opt([str(path), argument])) == message


GEP = (
    'func.func @k(%p: !llvm.ptr, %i: i8) {\n%q = "neura.gep"(%p, %i) : (!llvm.ptr, i8) -> !llvm.ptr\nreturn }'
)
RESERVE = "func.func @k() -> i8 {\n%r = neura.reserve : i8\nreturn %r : i8 }"
VECTOR = "func.func @k() -> T {\n%v = arith.constant dense<1> : T\nreturn %v : T }".replace(
    "T", "vector<2xi8>"
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GEP, "2: neura.gep has lost its element type, so it can be mapped but not run"),
        (RESERVE, "2: neura.reserve cannot be part of a kernel that is to be compiled; use neura interpret"),
        (VECTOR, " k returns a vector; store it in a buffer instead"),
        (optimised(LOOP, *TO_DATAFLOW), " total is flattened already; use neura map or neura interpret"),
    ],
    ids=["gep", "reserve", "vector", "dataflow"],
)
def test_what_cannot_be_compiled(said, text, message):
    assert said(text, lambda path: to_llvm(KernelSource(path))) == f"k.mlir:{message}"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("module {}", {}, "defines no function"),
        (LOOP, {"function": "totl"}, "unknown function 'totl'; did you mean 'total'?"),
        (RESERVE, {"dataflow": True}, "k: cannot flatten blocks that hold neura.reserve (line 2)"),
        ("func.func @k(%v: vector<2xi8>) { return }", {}, "k: a vector cannot be an argument; pass a buffer"),
        (
            kernel("%v = llvm.bitcast %x : i32 to vector<1xi32>"),
            {},
            "k: neura.cast on line 3 does not work lane by lane",
        ),
    ],
    ids=["empty", "name", "reserve", "vector", "bitcast"],
)
def test_what_cannot_be_interpreted(said, text, options, message):
    assert said(text, lambda path: interpret(path, **options)) == f"k.mlir: {message}"


def test_a_file_without_a_usable_mapping(said):
    assert said(LOOP, lambda path: read_mapped(path, build_array())) == "k.mlir: holds no mapped function"
    message = said(optimised(LOOP, *MAPPED), lambda path: read_mapped(path, build_array(1, 1)))
    assert message == "k.mlir: the mapping of total is incomplete, or for another array"


def test_damaged_text_is_read_or_refused_in_one_line():
    rng, refused, rounds = random.Random(0), 0, 250
    head, *functions = re.split(r"\n\n(?=func|llvm)", (HERE / "kernels.mlir").read_text())
    texts = [
        *(f"{head}\n{function}" for function in functions),
        optimised(LOOP, *LOWER),
        optimised(LOOP, *TO_DATAFLOW),
    ]
    scraps = [
        "0",
        "-1",
        "9" * 30,
        "1.5",
        "i1",
        "f32",
        "index",
        "!llvm.ptr",
        "vector<2xi32>",
        '""',
        "[]",
        "{",
        "",
    ]
    for _ in range(rounds):
        tokens = re.findall(r'"[^"\n]*"|[%^@!#]?[\w.]+|\s+|.', rng.choice(texts))
        at = rng.choice([index for index, token in enumerate(tokens) if token.strip()])
        tokens[at] = rng.choice(
            rng.choice([scraps, [token for token in tokens if token[0] == tokens[at][0]]])
        )
        try:
            function = executable(function_in("".join(tokens)))
            function_text(function if function.dataflow else baseline(function))
        except InputError as error:
            assert "\n" not in str(error)
            refused += 1
    assert 0 < refused < rounds
