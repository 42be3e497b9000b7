"""The one maths library of the native run, the interpreters, the simulator and the RTL's `fmath` model.

C libraries differ in the last bit, and glibc even from one processor to the next. So musl's functions are
compiled once from the sources in the `ziglang` wheel, where some are in C and some ported to Zig. A `float`
function is its `double` one, rounded.
"""

import hashlib
import platform
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import llvmlite.binding as llvm
import ziglang

from neura.ir.opcodes import BINARY_MATH, MATH
from userfiles.folders import cache_folder

PREFIX = "neura_"
FUNCTIONS = tuple(name + suffix for name in MATH for suffix in ("", "f"))
_ZIG = Path(ziglang.__file__).parent
_MUSL = _ZIG / "lib/libc/musl"
_FILES = {"__exp_data": "exp_data", "__pow_log_data": "pow_data"}
"""Any other symbol is in the file of its own name."""
_MUSL_HEADERS = (
    *(_MUSL / folder for folder in ("arch/x86_64", "arch/generic", "src/include", "src/internal")),
    *(_ZIG / "lib/libc/include" / folder for folder in ("x86_64-linux-musl", "generic-musl")),
)


@cache
def object_file() -> Path:
    """Position-independent code that defines `neura_exp`, `neura_expf` and so on, with C's signatures."""
    compiler = (_ZIG / "zig").stat().st_size, llvm.llvm_version_info, platform.machine(), MATH
    key = hashlib.sha256(Path(__file__).read_bytes() + repr(compiler).encode()).hexdigest()[:16]
    path = cache_folder() / f"libm-{key}.o"
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            built = Path(scratch, path.name)
            built.write_bytes(_machine_code(_linked(Path(scratch))))
            built.replace(path)
    return path


@cache
def load() -> llvm.ExecutionEngine:
    """Lets any code that this process compiles call the functions."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), host_machine())
    engine.add_object_file(str(object_file()))
    engine.finalize_object()
    for name in FUNCTIONS:
        llvm.add_symbol(PREFIX + name, engine.get_function_address(PREFIX + name))
    return engine


def host_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(reloc="pic", codemodel="small")


def _linked(scratch: Path) -> llvm.ModuleRef:
    """The entry points, and whatever they turn out to need."""
    library = _parsed("".join(map(_entry_points, MATH)))
    ported = [_zig_module(scratch, root) for root in ("c", "compiler_rt")]
    missing: set[str] = set()
    while (needed := _undefined(library)) != missing:
        missing = needed
        sources = {_MUSL / f"src/math/{_FILES.get(name, name)}.c" for name in missing}
        for module in (*map(_c_module, sorted(filter(Path.exists, sources))), *ported):
            library.link_in(module, preserve=True)
    if missing:
        raise RuntimeError(f"the maths library lacks {', '.join(sorted(missing))}")
    return library


def _entry_points(name: str) -> str:
    def listed(template: str, between: str = ", ") -> str:
        return between.join(map(template.format, range(1 + (name in BINARY_MATH))))

    return f"""
        declare double @{name}({listed("double")}) nobuiltin
        define double @{PREFIX}{name}({listed("double %x{0}")}) {{
          %y = call double @{name}({listed("double %x{0}")})
          ret double %y
        }}
        define float @{PREFIX}{name}f({listed("float %narrow{0}")}) {{
          {listed("%x{0} = fpext float %narrow{0} to double", " ")}
          %y = call double @{name}({listed("double %x{0}")}) nobuiltin
          %rounded = fptrunc double %y to float
          ret float %rounded
        }}"""


def _zig_module(scratch: Path, root: str) -> llvm.ModuleRef:
    bitcode = scratch / f"{root}.bc"
    flags = ("-target", "x86_64-linux-musl", "-lc", "-OReleaseFast", "-fstrip", "-fno-builtin", "-fllvm")
    caches = ("--cache-dir", scratch, "--global-cache-dir", scratch)
    _zig(
        "build-obj",
        _ZIG / f"lib/{root}.zig",
        "-fno-emit-bin",
        f"--verbose-llvm-bc={bitcode}",
        *flags,
        *caches,
    )
    # The linker takes only the `linkonce` symbols that are asked for.
    module = _parsed(str(llvm.parse_bitcode(bitcode.read_bytes())).replace(" weak_odr ", " linkonce_odr "))
    for function in module.functions:  # else these would become calls into the system's library
        if (name := function.name.removeprefix("llvm.").removesuffix(".f64")) in MATH and root == "c":
            function.name = name
    return module


def _c_module(source: Path) -> llvm.ModuleRef:
    flags = ("-O2", "-std=c99", "-D_XOPEN_SOURCE=700", "-ffreestanding", "-ffp-contract=off", "-nostdinc")
    output = ("--target=x86_64-linux-musl", "-fPIC", "-fvisibility=hidden", "-S", "-emit-llvm", "-o", "-")
    return _parsed(_zig("clang", *flags, *output, *(f"-I{folder}" for folder in _MUSL_HEADERS), source))


def _zig(*arguments: str | Path) -> str:
    return subprocess.run([_ZIG / "zig", *arguments], check=True, capture_output=True, text=True).stdout


def _parsed(text: str) -> llvm.ModuleRef:
    module, host = llvm.parse_assembly(re.sub(r'"(target|tune)-\w+"="[^"]*"', "", text)), host_machine()
    module.triple, module.data_layout = host.triple, str(host.target_data)
    return module


def _undefined(module: llvm.ModuleRef) -> set[str]:
    values = (*module.functions, *module.global_variables)
    return {value.name for value in values if value.is_declaration and not value.name.startswith("llvm.")}


def _machine_code(library: llvm.ModuleRef) -> bytes:
    host = host_machine()
    passes = llvm.create_pass_builder(host, llvm.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(library, passes)
    return bytes(host.emit_object(library))
