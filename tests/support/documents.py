"""Trying the readers of YAML files on bad and on everyday input."""

import random
import re

import pytest

from userfiles.errors import InputError

_SCRAPS = [
    *("[]", "{}", "~", "-1", "0", "1e99", "nan", "inf", "''", "true", "2.5", "é", '"\\0"', "x" * 300),
    *("[[1]]", "{a: 1}", "[~]", "&a [1]", "*a", "{low: 1, high: 2}", "{<<: 1}", "a:b", "..:..", "9" * 5000),
    *(":", "[", "}", "\n", "\t", "- ", "? ", "!!binary ", "\x01", "---\n"),
]


def message(load, path, text):
    """What `load` says of a file with this text, without the folder."""
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(InputError) as caught:
        load(path)
    return str(caught.value).replace(f"{path.parent}/", "")


def as_saved(text):
    """The same file, as editors save it."""
    yield "\ufeff" + text
    yield text.replace("\n", "\r\n")
    yield text.replace("\n", "  \n")
    yield text.rstrip("\n")
    yield "---\n" + text + "\n\n---\n"
    yield "# café\n" + text


def fuzz(load, path, text, rounds):
    """Every damaged copy loads or raises `InputError`, and both happen."""
    rng, tokens = random.Random(0), re.findall(r"[\w.]+|\[[^][]*\]|\{[^{}]*\}|.", text, re.S)
    words = [at for at, token in enumerate(tokens) if token.strip(" :,")]
    refused = 0
    for _ in range(rounds):
        damaged = list(tokens)
        damaged[rng.choice(words)] = rng.choice(_SCRAPS if rng.random() < 0.8 else tokens)
        path.write_text("".join(damaged), encoding="utf-8")
        try:
            load(path)
        except InputError as error:
            assert "\n" not in str(error) and len(str(error)) < 1000
            refused += 1
    assert 0 < refused < rounds
