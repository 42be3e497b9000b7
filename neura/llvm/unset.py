"""What is read before it is set is zero, in native code as on the array."""

import re

from neura.llvm.syntax import NAME

_ALLOCA = rf"(?m)^  (%{NAME}) = alloca ({{}}), align \d+$"
_SIZE = r"ptrtoint (ptr getelementptr (\2, ptr null, i32 1) to i64)"


def zeroed_scalars(text: str) -> str:
    """Clang leaves some out, such as the result of a function that ends without `return`."""
    text = re.sub(r"(?m)^  [%a-z].* undef\b.*", _without_undef, text)
    return re.sub(_ALLOCA.format(r"\w+"), r"\g<0>\n  store \2 zeroinitializer, ptr \1", text)


def without_array_fills(text: str) -> str:
    """They cost an array cycles, and matter only to a kernel that reads what it has not set."""
    return re.sub(r"(?m)^  call void @llvm\.memset.*!annotation.*\n", "", text)


def zeroed_arrays(text: str) -> str:
    """With fills that `without_array_fills` keeps."""
    text = re.sub(r"(?m), !annotation !\d+|^  .*call void @llvm\.lifetime\..*\n", "", text)
    fill = rf"\g<0>\n  call void @llvm.memset.p0.i64(ptr \1, i8 0, i64 {_SIZE}, i1 false)"
    return re.sub(_ALLOCA.format(rf"[\[{{<].*[\]}}>]|%{NAME}"), fill, text)


def _without_undef(instruction: re.Match[str]) -> str:
    return re.sub(r"(?<= )undef\b", "zeroinitializer", instruction[0])
