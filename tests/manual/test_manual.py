"""The manual's links lead somewhere, and its commands, tables and figures are the program's."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pgasbench.cli import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
CODE = re.compile(r"```.*?```", re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", CODE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_every_link_has_its_target():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", CODE.sub("", page.read_text())):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, link))
    assert broken == []


def test_the_examples_use_commands_and_options_that_exist():
    blocks = (block for page in PAGES for block in CODE.findall(page.read_text()))
    lines = {line for each in blocks for line in re.findall(r"^pgasbench (.*?)\\?$", each, re.M)}
    assert len(lines) > 40
    unknown = []
    for line in lines:
        words = shlex.split(line.partition(" -- ")[0], comments=True)
        answer = CliRunner().invoke(app, [*words, "--help"])
        if answer.exit_code != 0:
            unknown.append(line)
    assert unknown == []


@pytest.mark.compiles
def test_the_reference_tables_are_up_to_date(tmp_path):
    def check():
        command = [sys.executable, ROOT / "tools/reference.py", "--check", "--folder", folder]
        return subprocess.run(command, capture_output=True, text=True, timeout=600).stderr

    folder = shutil.copytree(ROOT / "docs", tmp_path / "docs")
    assert check() == ""
    page = folder / "commands.md"
    page.write_text(page.read_text().replace("`--seed", "`--sed"))
    assert "Out of date: commands.md." in check()


def test_the_readme_s_figures_are_those_of_the_stored_bench(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    import gallery

    assert gallery.headlines() in (ROOT / "README.md").read_text()
