"""Runs the clang that the `ziglang` wheel carries, so that every machine compiles a kernel alike."""

import re
import subprocess
from pathlib import Path

import ziglang

from neura.errors import CompileError
from neura.options import KernelSource
from userfiles.text import suffix_of

LANGUAGES = {".c": "c", ".h": "c", **dict.fromkeys((".cc", ".cpp", ".cxx", ".c++", ".C", ".hpp"), "c++")}
KERNEL_SUFFIXES = (*LANGUAGES, ".ll", ".mlir")
TIME_LIMIT_SECONDS = 60
EMIT_IR = ("-S", "-emit-llvm", "-o", "-")

_ZIG = Path(ziglang.__file__).parent
# `zig cc` would supply these paths and settings, but it needs a cache folder that it can write to.
_C_HEADERS = (
    "include",
    *(f"libc/include/{name}" for name in ("x86-linux-gnu", "generic-glibc")),
    *(f"libc/include/{name}" for name in ("x86-linux-any", "any-linux-any")),
)
_CXX_HEADERS = ("libcxx/include", "libcxxabi/include")
_LIBCXX_SETTINGS = (
    *("ABI_VERSION=1", "ABI_NAMESPACE=__1", "HAS_MUSL_LIBC=0", "HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0"),
    *("HAS_THREADS", "HAS_MONOTONIC_CLOCK", "HAS_TERMINAL", "HAS_FILESYSTEM", "HAS_RANDOM_DEVICE"),
    *("HAS_LOCALIZATION", "HAS_UNICODE", "HAS_WIDE_CHARACTERS", "PSTL_BACKEND_SERIAL"),
    "HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE",
    "ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
)
# The types and limits are glibc's, as with gcc. Its functions stay calls, not macros or inline bodies.
_GLIBC_SETTINGS = ("-D__GLIBC_MINOR__=28", "-D__NO_INLINE__", "-D__NO_CTYPE")
_SEMANTICS = (
    *("-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing", "-fno-stack-protector", "-fno-pic"),
    "-fcomplex-arithmetic=improved",  # with no calls into the compiler's runtime library
    "-fno-finite-loops",  # a loop that never ends is reported, not deleted
    "-ftrivial-auto-var-init=zero",  # so that a variable that is read unset is the same in every run
    "-fno-strict-return",  # C++ then treats a missing `return` as C does
    *("-fignore-exceptions", "-fno-threadsafe-statics", "-Xclang", "-mno-constructor-aliases"),
    # Older benchmark suites rely on these, and gcc accepts them.
    *("-Wno-implicit-int", "-Wno-implicit-function-declaration", "-Wno-incompatible-pointer-types"),
    *("-Wno-register", "-Wno-return-mismatch", "-Wno-int-conversion"),
)
# Without -O2, clang would leave out the bodies of inline functions and the lifetimes of locals.
UNOPTIMISED = ("-O2", "-Xclang", "-disable-llvm-passes", *EMIT_IR)


def run_clang(path: Path, *arguments: str, text: str = "") -> str:
    """Returns clang's output. Its first error becomes a CompileError, with `path` standing for `text`."""
    command = [str(_ZIG / "zig"), "clang", "--target=x86_64-linux-gnu", "-w", *arguments]
    try:
        done = subprocess.run(
            command,
            input=text,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIME_LIMIT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise CompileError(f"{path}: clang did not finish in {TIME_LIMIT_SECONDS} s") from None
    if done.returncode == 0:
        return done.stdout
    error = re.search(r"^(?:(.+?):(\d+):\d+: )?(?:\w+: )?(?:fatal )?error: (.*)", done.stderr, re.MULTILINE)
    if error is None:
        raise CompileError(f"{path}: clang failed: {done.stderr.strip()[:200]}")
    file, line, cause = error.groups()
    place = path if file in (None, "<command line>") else f"{path if file == '<stdin>' else file}:{line}"
    advice = "; name its folder with -I" if cause.endswith("' file not found") else ""
    raise CompileError(f"{place}: {cause}{advice}")


def compile_source(source: KernelSource, unused_functions: bool) -> str:
    """Unoptimised LLVM IR, with debug information for lines and types."""
    keep = ["-femit-all-decls"] if unused_functions else []
    keep += ["-fcommon"] if source.others else []  # older programs define their globals in headers
    return _run_on_source(
        source,
        "-g",
        "-fstandalone-debug",
        "-fdebug-compilation-dir=/",
        "-fno-discard-value-names",
        *keep,
        *UNOPTIMISED,
    )


def compile_text(path: Path, text: str) -> str:
    """C that includes nothing, and stands for the file at `path`."""
    return run_clang(
        path, "-gline-tables-only", *_SEMANTICS, "-Wno-return-type", *UNOPTIMISED, "-x", "c", "-", text=text
    )


def layout_of_target(path: Path, triple: str) -> str:
    """LLVM IR that states the target's data layout."""
    return run_clang(path, f"--target={triple}", *EMIT_IR, "-x", "c", "-")


def reprint(path: Path, text: str) -> str:
    """Anyone's LLVM IR, verified and spelt as this LLVM prints it."""
    return run_clang(path, "-fverify-intermediate-code", *UNOPTIMISED, "-x", "ir", "-", text=text)


def declarations(source: KernelSource, name: str) -> str:
    """Whatever has `name` in its name, printed as C with macros expanded and array sizes worked out."""
    printing = ("-Xclang", "-ast-print", "-Xclang", f"-ast-dump-filter={name}")
    return _run_on_source(source, "-fsyntax-only", *printing)


def preprocess(source: KernelSource) -> str:
    """With every header in place, however it was found, and markers for the lines."""
    return _run_on_source(source, "-E")


def _run_on_source(source: KernelSource, *arguments: str) -> str:
    language = LANGUAGES[suffix_of(source.path)]
    folders = _CXX_HEADERS + _C_HEADERS if language == "c++" else _C_HEADERS
    return run_clang(
        source.path,
        *("-nostdinc", *(f"-isystem{_ZIG / 'lib' / folder}" for folder in folders)),
        *_GLIBC_SETTINGS,
        *(f"-D_LIBCPP_{setting}" for setting in _LIBCXX_SETTINGS),
        *(f"-D{define}" for define in source.defines),
        *(f"-I{folder.absolute()}" for folder in source.includes),
        f"-idirafter{source.path.absolute().parent}",
        *_SEMANTICS,
        *arguments,
        *("-x", language, re.sub(r"^(?=[-@])", "./", str(source.path))),  # not to be taken for a flag
    )
