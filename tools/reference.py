"""Write the manual's tables of options and of parameters from the program itself.

With --check, change nothing and fail if a page is out of date.
"""

import argparse
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from inspect import Parameter, getdoc, signature
from pathlib import Path
from typing import get_args

from typer import Typer
from typer.models import ArgumentInfo, OptionInfo

from pgasbench.cli.options import SITE_FLAGS, STUDY_FLAGS, app
from pgasbench.results.records import PatternInfo
from pgasbench.study.cases import Planner
from pgasbench.study.placements import PARAMETER as PLACEMENT
from pgasbench.study.study import FLAGS, Flag

DOCS = Path(__file__).resolve().parent.parent / "docs"
MARKER = "<!-- `make reference` writes what follows. -->\n"
SHARED = STUDY_FLAGS | SITE_FLAGS


@dataclass(frozen=True)
class Option:
    spelling: str
    default: str
    help: str


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines
    )


def shared_option(key: str, flag: Flag) -> Option:
    name = f"--{flag.name or key.replace('_', '-')}"
    return Option(" ".join(filter(None, [name, flag.metavar])), flag.default, flag.help)


def option_of(parameter: Parameter) -> Option:
    (info,) = (
        e for e in get_args(parameter.annotation) if isinstance(e, ArgumentInfo | OptionInfo)
    )
    if isinstance(info, ArgumentInfo):
        spelling = info.metavar or parameter.name.upper()
    else:  # inside Annotated, an option's name takes the place of its default
        name = info.default if isinstance(info.default, str) else f"--{parameter.name}"
        spelling = " ".join(filter(None, [name.replace("_", "-"), info.metavar]))
    has_value = parameter.default not in (Parameter.empty, None, False, "")
    value = parameter.default.value if isinstance(parameter.default, Enum) else parameter.default
    default = str(value) if has_value and info.show_default is True else ""
    shown = info.show_default if isinstance(info.show_default, str) else default
    return Option(spelling, shown, info.help or "")


def commands_of(group: Typer, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each command's name and section."""
    for command in group.registered_commands:
        assert command.callback
        name = prefix + (command.name or command.callback.__name__)
        taken = {key: option_of(e) for key, e in signature(command.callback).parameters.items()}
        shared = [
            key for key in SHARED if key in taken and taken[key] == shared_option(key, SHARED[key])
        ]
        rows = [(f"`{e.spelling}`", e.default, e.help) for k, e in taken.items() if k not in shared]
        parts = [
            f"### {name}",
            " ".join((getdoc(command.callback) or "").split()),
            table(["Option", "Default", "Meaning"], rows) if rows else "",
            shared_ones(shared, taken),
        ]
        yield name, "\n\n".join(filter(None, parts))
    for inner in group.registered_groups:
        assert inner.typer_instance
        yield from commands_of(inner.typer_instance, f"{inner.name} ")


def shared_ones(shared: Sequence[str], taken: Iterable[str]) -> str:
    """Name those that a command takes, or those that it lacks, whichever are fewer."""
    lacking = [key for key in SHARED if key not in taken]
    listed = min(shared, lacking, key=len)
    names = ", ".join(f"`{shared_option(k, SHARED[k]).spelling.split()[0]}`" for k in listed)
    if listed is shared:
        return f"Common options: {names}." if names else ""
    return f"Common options: all except {names}." if names else "Common options: all."


def commands() -> Iterator[str]:
    yield "## Common options"
    rows = []
    for key, flag in SHARED.items():
        option = shared_option(key, flag)
        study_key = f"`{key}`" if key in FLAGS else ""
        rows.append((f"`{option.spelling}`", study_key, option.default, option.help))
    yield table(["Option", "Key in a study", "Default", "Meaning"], rows)
    yield "## Commands"
    yield from (section for _, section in sorted(commands_of(app)))


def parameters_of(pattern: PatternInfo) -> Iterator[tuple[str, ...]]:
    own = [parameter for variant in pattern.variants for parameter in variant.parameters]
    for parameter in dict.fromkeys([*pattern.parameters, *own]):
        takers = ", ".join(f"`{v.name}`" for v in pattern.variants if parameter in v.parameters)
        choices = ", ".join(f"`{choice}`" for choice in parameter.choices)
        in_help = all(choice in parameter.help for choice in parameter.choices)
        notes = [
            parameter.help + (f": {choices}" if parameter.choices and not in_help else ""),
            f"Only for {takers}" if takers else "",
        ]
        if parameter.name != PLACEMENT.name:
            yield f"`{parameter.name}`", parameter.default, ". ".join(filter(None, notes))


def parameters() -> Iterator[str]:
    for pattern in Planner.load().patterns:
        yield f"## {pattern.name}"
        yield table(["Parameter", "Default", "Meaning"], parameters_of(pattern))


PAGES = {"commands.md": commands, "parameters.md": parameters}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--folder", type=Path, default=DOCS)
    given = parser.parse_args()
    outdated = []
    for name, sections in PAGES.items():
        page = given.folder / name
        before = page.read_text("utf-8")
        after = before.partition(MARKER)[0] + MARKER + "".join(f"\n{e}\n" for e in sections())
        if not given.check:
            page.write_text(after, "utf-8")
        elif after != before:
            outdated.append(name)
    if outdated:
        sys.exit(f"Out of date: {', '.join(outdated)}. Run `make reference`.")


if __name__ == "__main__":
    main()
