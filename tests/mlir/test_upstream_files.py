import re

import pytest
from support import SHARED, needs_shared
from support.mlir import (
    FLATTEN,
    LOWER,
    TO_DATAFLOW,
    assert_same,
    functions_in,
    names_in,
    optimised,
    run,
    simulated,
)

from neura.cli.interpret import interpret
from neura.errors import Trap
from neura.frontend.lengths import Length
from neura.frontend.seeded.generate import Generator
from neura.mlir.text import function_text

pytestmark = needs_shared
UPSTREAM = SHARED / "upstream"
UPSTREAM_FAULTS = {
    ("or.mlir", 28): "5.000000",
    ("fdiv.mlir", 39): "inf",
    ("cast.mlir", 47): "5.000000",
    ("add.mlir", 32): "3.750000",
    ("phi.mlir", 83): "0.000000",
}
OUT_OF_BOUNDS = ("mul_expression", "complex_expression", "multi_dim_complex")
LOOPS = sorted([*UPSTREAM.glob("ctrl/*.mlir"), *UPSTREAM.glob("affine/*.mlir")])


def short(path):
    return f"{path.parent.name}/{path.stem}"


def test_the_interpreter_prints_what_upstream_expects_except_for_its_faults(capsys):
    differing, total = {}, 0
    for path in UPSTREAM.glob("interpreter/*.mlir"):
        interpret(path)
        printed = re.findall(r"^\[neura-interpreter\]  → Output: (.*)", capsys.readouterr().out, re.M)
        lines = enumerate(path.read_text().splitlines(), 1)
        expected = [
            (n, found[1]) for n, line in lines if (found := re.search(r"CHECK:.*Output: (.*\S)", line))
        ]
        total += len(expected)
        for (number, value), ours in zip(expected, printed, strict=bool(expected)):
            differing |= {(path.name, number): ours} if ours != value else {}
    assert (total, differing) == (127, UPSTREAM_FAULTS)


@pytest.mark.parametrize("path", sorted(SHARED.rglob("*.mlir")), ids=short)
def test_a_file_parses_prints_and_parses_to_the_same_module(path):
    text = path.read_text()
    printed = optimised(text)
    assert optimised(printed) == printed
    assert "predicate = true" not in printed

    def meaning(source):
        return [re.sub(r" loc\(.*", "", function_text(function)) for function in functions_in(source)]

    assert meaning(printed) == meaning(text) != []


def inputs_for(function):
    """A leading `?` is as long as any of these kernels needs."""
    shapes = [re.findall(r"(\d+|\?)x", param.type.spelling) for param in function.params]
    leading = "1" if "bert" in function.name and "node2P" not in function.name else "128"
    lengths = [Length(tuple(leading if size == "?" else size for size in shape)) for shape in shapes]
    if "node2P" in function.name:
        lengths[2] = Length(("128", "768"))
    return Generator(function.params, 0, lengths).first()


@pytest.mark.parametrize("path", [path for path in LOOPS if path.stem != "bert_node28"], ids=short)
def test_flattening_keeps_the_result_and_the_array_agrees(path):
    text = path.read_text()
    plain, tidy = optimised(text, *LOWER, *FLATTEN), optimised(text, *TO_DATAFLOW)
    fused = optimised(tidy, "--fuse-pattern", "--fuse-loop-control")
    for before, *flattened in zip(*map(functions_in, (text, plain, tidy, fused)), strict=True):
        inputs = inputs_for(before)
        if before.name in OUT_OF_BOUNDS:
            for function in (before, *flattened):
                with pytest.raises(Trap, match="reads outside"):
                    run(function, inputs)
            continue
        expected = run(before, inputs)
        for function in flattened:
            assert len(function.blocks) == 1
            assert_same(expected, run(function, inputs))
        assert_same(expected, simulated(flattened[1], inputs))


def test_only_the_marked_function_is_predicated():
    text = (UPSTREAM / "host_and_kernel.mlir").read_text()
    printed = optimised(text, "--leverage-predicated-value")
    host, rest = text.split("  llvm.func local_unnamed_addr @_Z6kernel")
    kept = [*host.splitlines()[:4], host[host.index("  llvm.mlir.global") :], rest.splitlines()[-2]]
    assert all(part in printed for part in kept)
    kernel = printed[printed.index("func.func") : printed.index("  llvm.func local_unnamed_addr @printf")]
    body = re.sub(r"!neura.data<[\w!.]+, i1>|<\{.*\}>", "", kernel.partition("\n")[2])
    assert "!neura.data<!llvm.ptr, i1>" in kernel
    assert not re.search(r"llvm.ptr|f32|i64", body)


@pytest.mark.parametrize("kernel", ["relu", "gemv"])
def test_llvm_lowers_to_the_operations_that_upstream_gives(kernel):
    ours, theirs = (
        functions_in((UPSTREAM / "codegen" / kernel / f"{stage}.mlir").read_text())[0]
        for stage in ("llvm", "cfg")
    )
    assert names_in(ours) == names_in(theirs)


def test_code_is_generated_for_upstreams_own_mapping(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    optimised((UPSTREAM / "codegen/relu/mapped.mlir").read_text(), "--generate-code")
    ours, theirs = (
        tmp_path / "tmp-generated-instructions.asm",
        UPSTREAM / "codegen/relu/generated-instructions.asm",
    )
    assert re.findall(r"^PE.*", ours.read_text(), re.M) == re.findall(r"^PE.*", theirs.read_text(), re.M)
