"""The sequencer's commands as text. Each phase's own instructions are in `text`'s formats."""

import json
from typing import Any

from neura.codegen.program import Executable
from neura.ir.sequence import command_fields


def sequence_yaml(executable: Executable) -> str:
    layout = executable.layout
    sections: dict[str, list[dict[str, Any]]] = {
        "phases": [
            {"instructions": f"phases/{number}.yaml", "compiled_ii": phase.ii, "home": home}
            for number, (phase, home) in enumerate(zip(executable.phases, executable.homes, strict=True))
        ],
        "sequence": [command_fields(command) for command in executable.sequence],
        "buffers": [
            {
                "name": f"@{key}" if isinstance(key, str) else f"arg{key}",
                "memory": "dram" if key in layout.remote else "scratchpad",
                "address": address,
            }
            for key, address in layout.addresses.items()
        ],
    }
    return "".join(
        f"{name}:{' []' * (not entries)}\n" + "".join(f"  - {json.dumps(entry)}\n" for entry in entries)
        for name, entries in sections.items()
    )


def sequence_assembly(executable: Executable) -> str:
    rows = [
        f"# Phase {number}: phases/{number}.asm, from word {home}"
        for number, home in enumerate(executable.homes)
    ]
    for position, command in enumerate(executable.sequence):
        fields = command_fields(command)
        name = str(fields.pop("command")).upper()
        rows.append(f"{position}: {name} " + " ".join(f"{key}={value}" for key, value in fields.items()))
    return "\n".join(rows) + "\n"
