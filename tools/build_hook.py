"""Hatch's build hook: puts the checkout's commit into a wheel or a source archive."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = Path("harness", "pgasbench")


class StampCommit(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        provenance = runpy.run_path(str(self.root / PACKAGE / "base" / "provenance.py"))
        stamp = provenance["STAMP"]
        # An editable install asks git each time, and a source archive has its stamp already.
        if version != "editable" and not stamp.exists():
            self.scratch = tempfile.TemporaryDirectory()
            written = Path(self.scratch.name, stamp.name)
            written.write_text(provenance["commit"]())
            build_data["force_include"][str(written)] = str(PACKAGE / stamp.name)
