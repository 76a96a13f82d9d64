"""The commit that this copy of pgasbench was made from. The package's build runs this file too."""

import subprocess
from pathlib import Path

STAMP = Path(__file__).resolve().parents[1] / "COMMIT"
"""In a wheel or a source archive."""


def commit() -> str:
    """Twelve digits, with "-dirty" where tracked files were edited. Empty if it is not known."""
    if STAMP.is_file():
        return STAMP.read_text().strip()
    root = STAMP.parents[2]
    if not (root / ".git").exists():  # a repository further up is someone else's
        return ""
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
    try:
        return subprocess.run(describe, cwd=root, capture_output=True, text=True).stdout.strip()
    except OSError:
        return ""
