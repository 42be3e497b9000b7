"""What can keep a mapping from being faster."""

from typing import Literal

Limit = Literal["recurrence", "unit", "memory_ports", "routing", "registers", "config_words"]
