"""`pgasbench show`."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Annotated

from rich.syntax import Syntax
from rich.text import Text
from typer import Argument, Option

from pgasbench.base.errors import Refused, require_known
from pgasbench.base.paths import kernel_tree
from pgasbench.cli import options
from pgasbench.cli.output import results, table, tell
from pgasbench.results.runtimes import RUNTIMES
from pgasbench.timelines.effort import VariantSource, variant_sources

NARROWEST = 38
"""The least width of a column. In a narrower one, most lines of code would wrap several times."""
GUTTER = " │ "
FOLDED = "» "


@options.app.command()
def show(
    pattern: Annotated[str, Argument(help="A pattern, such as halo.")],
    variant: Annotated[str, Argument(help="One of its variants, such as flags.")],
    runtimes: Annotated[
        list[str] | None, Option("--runtime", help="Only this runtime; may be repeated.")
    ] = None,
    width: Annotated[
        int | None,
        Option(min=NARROWEST, max=1000, help="Width in columns.", show_default="the terminal's"),
    ] = None,
) -> None:
    """Print a variant's source in each runtime side by side, with the line counts."""
    wanted = [name.lower() for name in runtimes or RUNTIMES]
    require_known("runtime", wanted, RUNTIMES)
    folder, tree = pattern.lower(), kernel_tree()
    described = {path.parent.name for path in tree.glob("common/*/describe.cpp")}
    require_known("pattern", [folder], sorted(described))
    if not any((tree / runtime / folder).is_dir() for runtime in RUNTIMES):
        folder = options.load_planner().pattern(folder).folder
    found = variant_sources(tree, folder, variant.lower())
    having = [version.runtime for version in found]
    chosen = [version for version in found if version.runtime in wanted]
    if not chosen:
        raise Refused(
            f"{pattern}/{variant} exists only in: {', '.join(having)}. Choose among them."
        )
    if width:
        results.width = width
    needed = len(chosen) * (NARROWEST + len(GUTTER)) - len(GUTTER)
    stacked = len(chosen) > 1 and results.width < needed
    if stacked:
        for version in chosen:
            _print_side_by_side([version])
    else:
        _print_side_by_side(chosen)
    _print_counts(chosen)
    if lacking := [name for name in wanted if name not in having]:
        results.print(f"There is no such variant in: {', '.join(lacking)}.")
    if stacked:
        results.print(f"Side by side needs {needed} columns. Or choose fewer with --runtime.")


def _print_side_by_side(group: Sequence[VariantSource]) -> None:
    width = (results.width + len(GUTTER)) // len(group) - len(GUTTER)
    columns = [_column(version, width) for version in group]
    for cells in zip_longest(*columns, fillvalue=Text()):
        padded = (cell + " " * (width - len(cell)) for cell in cells)
        row = Text(GUTTER).join(padded)
        row.rstrip()
        tell(row)
    results.print()


def _column(version: VariantSource, width: int) -> list[Text]:
    source = version.source
    title = textwrap.wrap(f"{source.name}: {source.lines} lines", width)
    folded = "\n".join(_fold(source.text, width, RUNTIMES[version.runtime].comment))
    language = Syntax.guess_lexer(source.name)
    code = Syntax("", language, theme="ansi_dark", background_color="default").highlight(folded)
    return [*(Text(line, "bold") for line in title), Text("─" * width), *code.split("\n")]


def _fold(text: str, width: int, comment: str) -> Iterator[str]:
    """Wrap long lines. A comment continues as a comment, and code continues after FOLDED."""
    # In a file's header, a paragraph continues in lines that are indented to its text.
    paragraphs = re.sub(rf"\n{re.escape(comment)} {{4,}}", " ", text)
    for line in paragraphs.splitlines():
        indent = " " * min(len(line) - len(line.lstrip()), width // 3)
        code, marker, remark = line.partition(f"  {comment} ")
        if len(line) > width and code.strip() and marker:
            yield from _fold(f"{indent}{comment} {remark}\n{code}", width, comment)
            continue
        prefix = f"{comment}   " if line.lstrip().startswith(comment) else f"  {FOLDED}"
        yield from textwrap.wrap(line, width, subsequent_indent=indent + prefix) or [""]


def _print_counts(chosen: Sequence[VariantSource]) -> None:
    counts = table("runtime", "variant", "helpers", "together", "helper headers")
    for version in chosen:
        numbers = version.source.lines, version.total - version.source.lines, version.total
        headers = ", ".join(
            f"{header.name.partition('/')[2]} ({header.lines})" for header in version.helpers
        )
        counts.add_row(version.runtime, *map(str, numbers), headers or "none")
    results.print(counts)
    results.print("Lines without comments and blanks. A header counts whole; common/ does not.")
