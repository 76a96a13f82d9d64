"""`pgasbench figure`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from pgasbench.base.errors import Refused
from pgasbench.cli import options
from pgasbench.cli.output import print_json, results, table, tell, warn
from pgasbench.cli.progress import RunProgress
from pgasbench.figures import catalog
from pgasbench.figures.catalog import Figure
from pgasbench.stacks.config import Site
from pgasbench.study.request import Request

if TYPE_CHECKING:
    from pgasbench.figures.sheets import FigureData

Names = Annotated[
    list[str] | None, Argument(metavar="ID...", help="Figures, or `all`.", show_default=False)
]
Existing = Annotated[
    list[Path] | None,
    Option("--from", metavar="DIR", help="Draw from this run or submission; may be repeated."),
]
Bare = Annotated[bool, Option("--bare", help="Draw no title, caption or verdict.")]
Width = Annotated[
    str | None,
    Option(metavar="LENGTH", help="The picture's width: 3.4in, 8.6cm, 246pt.", show_default="9in"),
]
Style = Annotated[str | None, Option(metavar="NAME|FILE", help="A matplotlib style.")]
Labels = Annotated[
    list[str] | None,
    Option("--label", metavar="'OLD = NEW'", help="Rename a label; may be repeated."),
]


@options.command(
    {*options.REPORTING, "check_only", "variants_from"},
    ranks="the figure's",
    timeout="the figure's",
)
def figure(
    request: Request,
    site: Site,
    names: Names = None,
    listing: Annotated[bool, Option("--list", help="List the figures.")] = False,
    existing: Existing = None,
    out: options.Out = None,
    bare: Bare = False,
    width: Width = None,
    style: Style = None,
    labels: Labels = None,
    as_json: options.Json = False,
) -> None:
    """Run a paper's figure here, draw it, and say whether the paper's claim holds."""
    if listing:
        simulate = "simulate" in request.options
        _list(
            catalog.find(names or [catalog.EVERY_FIGURE], simulated=simulate),
            as_json,
            omitted=not (names or simulate),
        )
        return
    if not names:
        raise Refused("Name a figure, as in `pgasbench figure shan-6`. --list shows them all.")
    # matplotlib takes seconds to load, which no other command should pay.
    from pgasbench.figures.measure import make_figures
    from pgasbench.figures.style import style_from_options

    figure_style = style_from_options(bare, width, style, labels or ())

    def progress(own: str, later: str) -> RunProgress:
        draw = f"\nThen draw it with: pgasbench figure {own} --from "
        rest = f"\nNot started. Run these with another --out: pgasbench figure {later}"
        return RunProgress(site, lambda folder: draw + folder + rest * bool(later))

    drawn = []
    for data, paths in make_figures(
        request.of(*names), existing or (), out, figure_style, site, progress
    ):
        drawn.append((data, paths))
        if not as_json:
            _print_figure(data, paths)
    for warning in figure_style.unused_labels():
        warn(warning)
    if as_json:
        print_json({"figures": [_told(data, paths) for data, paths in drawn]})
    if any(data.failed for data, _ in drawn):
        raise Exit(1)


def _print_figure(data: "FigureData", paths: Sequence[Path]) -> None:
    from pgasbench.figures.sheets import paragraphs

    results.print(data.figure.heading, style="bold")
    results.print("\n\n".join(paragraphs(data)), end="\n\n")
    tell(*paths, "")


def _told(data: "FigureData", paths: Sequence[Path]) -> dict[str, object]:
    from pgasbench.figures.verdict_words import as_json

    verdicts = [as_json(result) for result in data.verdicts]
    told = {"caption": " ".join(data.caption), "cannot_show": data.unseen, "verdicts": verdicts}
    return _entry(data.figure) | told | {"files": list(map(str, paths))}


def _entry(figure: Figure) -> dict[str, object]:
    described = figure.described
    return {
        "id": figure.name,
        "title": described.title,
        "citation": figure.citation,
        "study": described.study,
        "simulated": figure.is_simulated,
        "can_be_simulated": described.simulated is not None,
        "claims": [json.loads(claim.model_dump_json()) for claim in described.claims],
    }


def _list(figures: Sequence[Figure], as_json: bool, omitted: bool) -> None:
    left_out = [(paper, each) for paper in catalog.papers() for each in paper.omitted if omitted]
    if as_json:
        others = [{"authors": paper.authors, **each.model_dump()} for paper, each in left_out]
        print_json({"figures": list(map(_entry, figures)), "omitted": others})
        return
    rows = table("ID", "source", "content", "--simulate")
    rows.columns[0].no_wrap = True
    for each in figures:
        rows.add_row(
            each.name,
            f"{each.paper.authors}, {each.described.cited}",
            each.described.title,
            "yes" if each.described.simulated else "",
        )
    results.print(rows)
    if left_out:
        rows = table("no study here", "content", "why")
        for paper, other in left_out:
            rows.add_row(f"{paper.authors}, {other.cited}", other.title, other.reason)
        results.print(rows)
