"""`pgasbench figure`."""

import json
from collections.abc import Sequence
from functools import partial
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
    from pgasbench.figures.data import FigureData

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
        return RunProgress(site, partial(_next_steps, own, later))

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
        print_json({"figures": [_result_json(data, paths) for data, paths in drawn]})
    if any(data.failed for data, _ in drawn):
        raise Exit(1)


def _next_steps(own: str, later: str, folder: str) -> str:
    """What to type after resuming an interrupted run of the figures `own`."""
    text = f"\nThen draw it with: pgasbench figure {own} --from {folder}"
    if later:
        text += f"\nNot started. Run these with another --out: pgasbench figure {later}"
    return text


def _print_figure(data: "FigureData", paths: Sequence[Path]) -> None:
    from pgasbench.figures.data import paragraphs

    results.print(data.figure.heading, style="bold")
    results.print("\n\n".join(paragraphs(data)), end="\n\n")
    tell(*paths, "")


def _result_json(data: "FigureData", paths: Sequence[Path]) -> dict[str, object]:
    from pgasbench.figures.verdict_words import as_json

    return _figure_json(data.figure) | {
        "caption": " ".join(data.caption),
        "cannot_show": data.unseen,
        "verdicts": [as_json(result) for result in data.verdicts],
        "files": [str(path) for path in paths],
    }


def _figure_json(figure: Figure) -> dict[str, object]:
    spec = figure.spec
    return {
        "id": figure.name,
        "title": spec.title,
        "citation": figure.citation,
        "study": spec.study,
        "simulated": figure.is_simulated,
        "can_be_simulated": spec.simulated is not None,
        "claims": [json.loads(claim.model_dump_json()) for claim in spec.claims],
    }


def _list(figures: Sequence[Figure], as_json: bool, omitted: bool) -> None:
    papers = catalog.papers() if omitted else ()
    left_out = [(paper, other) for paper in papers for other in paper.omitted]
    if as_json:
        others = [{"authors": paper.authors, **other.model_dump()} for paper, other in left_out]
        print_json({"figures": list(map(_figure_json, figures)), "omitted": others})
        return
    rows = table("ID", "source", "content", "--simulate")
    rows.columns[0].no_wrap = True
    for listed in figures:
        rows.add_row(
            listed.name,
            f"{listed.paper.authors}, {listed.spec.cited}",
            listed.spec.title,
            "yes" if listed.spec.simulated else "",
        )
    results.print(rows)
    if left_out:
        rows = table("no study here", "content", "why")
        for paper, other in left_out:
            rows.add_row(f"{paper.authors}, {other.cited}", other.title, other.reason)
        results.print(rows)
