"""A run's input files. Each is known by the hash of its content, and the run keeps a copy."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

VARIANTS_FOLDER = "variants"
"""Holds the copies of a user's variants, under their own names."""
INPUTS_FOLDER = "inputs"
"""Holds the copies of the files that parameters name, each under its hash."""
NO_FILE = "none"
"""The default of a parameter that names a file."""


def content_hash(content: bytes) -> str:
    return f"sha256-{hashlib.sha256(content).hexdigest()[:16]}"


def is_content_hash(value: object) -> bool:
    return re.fullmatch(r"sha256-[0-9a-f]{16}", str(value)) is not None


def changed_inputs(hashes: Mapping[str, str], run: Path) -> list[str]:
    """The names of the copies in a run's folder that are missing or have another content."""
    return [name for name, expected in hashes.items() if _hash_of(run / name) != expected]


def _hash_of(path: Path) -> str | None:
    try:
        return content_hash(path.read_bytes()) if path.is_file() else None
    except OSError:
        return None
