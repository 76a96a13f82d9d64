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
from pgasbench.stacks.runtimes import RUNTIMES
from pgasbench.timelines.effort import Spelling, spellings

NARROWEST = 38
"""Of a column. In fewer letters, most lines of code would fold several times."""
GUTTER = " │ "
FOLDED = "» "
# A header's paragraph runs on in lines that are indented to its text.
HANGING = re.compile(r"\n// {4,}")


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
    described = {each.parent.name for each in tree.glob("common/*/describe.cpp")}
    require_known("pattern", [folder], sorted(described))
    if not any((tree / runtime / folder).is_dir() for runtime in RUNTIMES):
        folder = options.load_planner().pattern(folder).folder
    found = spellings(tree, folder, variant.lower())
    having = [each.runtime for each in found]
    chosen = [each for each in found if each.runtime in wanted]
    if not chosen:
        raise Refused(
            f"{pattern}/{variant} exists only in: {', '.join(having)}. Choose among them."
        )
    if width:
        results.width = width
    needed = len(chosen) * (NARROWEST + len(GUTTER)) - len(GUTTER)
    stacked = len(chosen) > 1 and results.width < needed
    for group in [[each] for each in chosen] if stacked else [chosen]:
        _print_abreast(group)
    _print_counts(chosen)
    if lacking := [name for name in wanted if name not in having]:
        results.print(f"There is no such variant in: {', '.join(lacking)}.")
    if stacked:
        results.print(f"Side by side needs {needed} columns. Or choose fewer with --runtime.")


def _print_abreast(group: Sequence[Spelling]) -> None:
    width = (results.width + len(GUTTER)) // len(group) - len(GUTTER)
    columns = [_column(each, width) for each in group]
    for cells in zip_longest(*columns, fillvalue=Text()):
        padded = (cell + " " * (width - len(cell)) for cell in cells)
        row = Text(GUTTER).join(padded)
        row.rstrip()
        tell(row)
    results.print()


def _column(spelling: Spelling, width: int) -> list[Text]:
    source = spelling.source
    title = textwrap.wrap(f"{source.name}: {source.lines} lines", width)
    folded = "\n".join(_fold(source.text, width))
    code = Syntax("", "cpp", theme="ansi_dark", background_color="default").highlight(folded)
    return [*(Text(line, "bold") for line in title), Text("─" * width), *code.split("\n")]


def _fold(text: str, width: int) -> Iterator[str]:
    """Comments flow on as comments; code goes on behind a mark, further indented."""
    for line in HANGING.sub(" ", text).splitlines():
        indent = " " * min(len(line) - len(line.lstrip()), width // 3)
        code, slashes, remark = line.partition("  // ")
        if len(line) > width and code.strip() and slashes:
            yield from _fold(f"{indent}// {remark}\n{code}", width)
            continue
        goes_on = f"{indent}//   " if line.lstrip().startswith("//") else f"{indent}  {FOLDED}"
        yield from textwrap.wrap(line, width, subsequent_indent=goes_on) or [""]


def _print_counts(chosen: Sequence[Spelling]) -> None:
    counts = table("runtime", "variant", "helpers", "together", "helper headers")
    for each in chosen:
        numbers = each.source.lines, each.total - each.source.lines, each.total
        headers = ", ".join(
            f"{header.name.partition('/')[2]} ({header.lines})" for header in each.helpers
        )
        counts.add_row(each.runtime, *map(str, numbers), headers or "none")
    results.print(counts)
    results.print("Lines without comments and blanks. A header counts whole; common/ does not.")
