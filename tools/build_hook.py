"""Hatch's build hook: adds the checkout's commit, and to a wheel the runtimes' folders."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = Path("harness", "pgasbench")


class BuildHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # such an install reads the checkout, and asks git each time
            return
        build_data["force_include"] |= self.commit_stamp()
        if self.target_name == "wheel":
            build_data["force_include"] |= self.runtime_files()

    def commit_stamp(self) -> dict[str, str]:
        provenance = runpy.run_path(str(self.root / PACKAGE / "base" / "provenance.py"))
        stamp = provenance["STAMP"]
        if stamp.exists():  # in a source archive
            return {}
        self.scratch = tempfile.TemporaryDirectory()
        written = Path(self.scratch.name, stamp.name)
        written.write_text(provenance["commit"]())
        return {str(written): str(PACKAGE / stamp.name)}

    def runtime_files(self) -> dict[str, str]:
        """Each file of a folder that has a runtime.toml, with its place in the wheel."""
        files = {}
        for data_file in Path(self.root).glob("*/runtime.toml"):
            for path in data_file.parent.rglob("*"):
                name = path.relative_to(self.root).as_posix()
                if path.is_file() and not self.build_config.path_is_excluded(name):
                    files[str(path)] = f"pgasbench/kernels/{name}"
        return files
