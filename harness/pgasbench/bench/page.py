"""A bench's ratios as Markdown, and their place in a page of the manual."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from pgasbench.analysis import wording
from pgasbench.analysis.statistics import MIN_LAUNCHES
from pgasbench.base.errors import Refused
from pgasbench.base.words import plural
from pgasbench.bench import peers, targets
from pgasbench.bench.memory import Footprint
from pgasbench.results.outputs import write_output
from pgasbench.results.records import RunInfo

TABLE_FILE = "bench.md"
BEGIN, END = "<!-- bench:begin -->", "<!-- bench:end -->"
PRK_NOTE = (
    "The Parallel Research Kernels (PRK) transpose a matrix of the same bytes, but of "
    f"{peers.PRK_ORDER} x {peers.PRK_ORDER} doubles. Their step also adds the result to one "
    "matrix and increments the other, so it does more than ours and has no target."
)


def render(
    info: RunInfo,
    rounds: int,
    found: targets.Evidence,
    footprints: Sequence[Footprint],
    *,
    whole: bool = True,
) -> str:
    """All rows, or only the headline ones."""

    def chosen(rows: Iterable[targets.Row]) -> str:
        return table(row for row in rows if whole or row.headline)

    used = {outcome.case.stack for outcome in found.outcomes}
    stacks = ", ".join(f"{s.name} {s.version}".strip() for s in info.stacks if s.name in used)
    intervals = "with its 95% interval" if rounds >= MIN_LAUNCHES else "too few for an interval"
    paragraphs = [
        f"Measured on {info.started[:10]} on 2 pinned ranks of {info.machine.cpu} "
        f"({plural(info.machine.cores, 'core')}), with {stacks}. A ratio of times pairs "
        f"the launches of one round, and is the median of {plural(rounds, 'round')}, "
        f"{intervals}. {wording.DAGGER_LEGEND}",
        "**Speed**, ours over the baseline's:",
        chosen(targets.speed_rows(found)),
        *[PRK_NOTE] * whole,
        "**Time**, ours over the baseline's:",
        chosen(targets.time_rows(found)),
        "**Memory**, ours over the baseline's. Ours is the ranks' peak proportional set size in "
        "one launch of one case, less an empty launch's:",
        chosen(targets.memory_rows(footprints, info.patterns)),
    ]
    return "\n\n".join(paragraphs) + "\n"


def table(rows: Iterable[targets.Row]) -> str:
    lines = ["| Case | Baseline | Ratio | Target | Verdict |", "|---|---|---|---|---|"]
    for row in rows:
        ratio = wording.bounded(row.ratio)
        cells = (row.case, row.baseline, ratio, str(row.target or "none"), row.verdict)
        lines.append(f"| {' | '.join(map(_cell, cells))} |")
    return "\n".join(lines)


def _cell(text: str) -> str:
    """A peer's complaint may hold what would end a cell or start a tag."""
    return " ".join(text.split()).replace("|", "\\|").replace("<", "&lt;")


def surroundings(page: Path) -> tuple[str, str]:
    """A page's text before and after its markers."""
    try:
        text = page.read_text(encoding="utf-8")
    except (OSError, UnicodeDecodeError) as error:
        raise Refused(f"--update cannot read {page}: {error}.") from error
    if (text.count(BEGIN), text.count(END)) != (1, 1) or text.index(END) < text.index(BEGIN):
        raise Refused(f"{page} has no place for the tables. Give it one {BEGIN} and then one {END}")
    return text.partition(BEGIN)[0], text.partition(END)[2]


def splice(page: Path, tables: str) -> None:
    before, after = surroundings(page)
    text = f"{before}{BEGIN}\n\n{tables}\n{END}{after}"
    write_output(page, text, re.escape(BEGIN), "Name another page with --update.")
