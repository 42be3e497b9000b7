"""Turns `tosa`, `linalg` and `tensor` into loops over buffers, with MLIR's own passes in `iree-opt`."""

import re
import subprocess

from neura.errors import CompileError
from neura.mlir.upgrade import upgraded

TIME_LIMIT_SECONDS = 120
_TENSOR_CODE = re.compile(
    r'(?m)(?:^|=)\s*"?(?:tosa|linalg|tensor|bufferization)\.\w|^\s*func\.func .*\btensor<'
)
_ON_TENSORS = (
    "convert-elementwise-to-linalg",
    "iree-codegen-decompose-softmax",
    "canonicalize",
    "linalg-fuse-elementwise-ops",
    "cse",
)
_BUFFERIZE = (
    "one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map}"
)
_ON_BUFFERS = (
    "buffer-loop-hoisting",
    "iree-codegen-memrefcopy-to-linalg",
    "convert-linalg-to-loops",
    "fold-memref-alias-ops",
    "affine-expand-index-ops",
    "lower-affine",
    "canonicalize",
    "cse",
)


def has_tensors(text: str) -> bool:
    code = re.sub("//.*", "", text)
    return bool(_TENSOR_CODE.search(code)) and "neura." not in code


def argument_names(text: str, function: str) -> list[str]:
    """MLIR's passes do not keep them."""
    signature = re.search(
        rf"func\.func [^@]*@{re.escape(function)}\((.*?)\)\s*(?:->|\{{|attributes)", text, re.DOTALL
    )
    return re.findall(r"%([\w$.-]+)\s*:", signature[1]) if signature else []


def lowered_to_loops(text: str, origin: str) -> str:
    """In MLIR's generic syntax, which does not change between versions. Locations are lines of `text`."""
    passes = ["inline", "symbol-dce"]
    if re.search(r"tosa\..*xf64>", text) and not re.search(r"func\.func .*f64", text):
        # TOSA has no such type, yet torch-mlir uses it inside normalisations.
        passes.append("iree-input-conversion-demote-f64-to-f32")
    if "tosa." in text:
        passes += [
            "iree-tosa-input-transformation-pipeline",
            "func.func(tosa-to-arith{include-apply-rescale})",
        ]
    passes += [f"func.func({','.join(_ON_TENSORS)})", _BUFFERIZE]
    if re.search(r"func\.func .*-> \([^)]*,", text):
        passes.append("buffer-results-to-out-params{modify-public-functions hoist-static-allocs}")
    passes.append(f"func.func({','.join(_ON_BUFFERS)})")
    flags = (
        "--mlir-print-op-generic",
        "--mlir-print-debuginfo",
        "--mlir-print-local-scope",
        "--mlir-disable-threading",
    )
    command = [_iree_opt(origin), f"--pass-pipeline=builtin.module({','.join(passes)})", *flags]
    try:
        done = subprocess.run(
            command,
            input=upgraded(text),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIME_LIMIT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise CompileError(f"{origin}: MLIR's passes did not finish in {TIME_LIMIT_SECONDS} s") from None
    if done.returncode:
        error = re.search(r"(?m)^(?:<stdin>(:\d+))?.*?error: (.*)", done.stderr)
        raise CompileError(
            f"{origin}{error[1] or ''}: {error[2]}" if error else f"{origin}: MLIR's passes failed on it"
        )
    return done.stdout.replace('"<stdin>":', '"source":')


def _iree_opt(origin: str) -> str:
    try:
        from iree.compiler.tools.binaries import find_tool
    except ModuleNotFoundError:
        raise CompileError(
            f"{origin}: reading tensors needs more packages: pip install 'neura-dse[models]'"
        ) from None
    return str(find_tool("iree-opt"))
