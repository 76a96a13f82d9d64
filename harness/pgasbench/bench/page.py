"""A bench's ratios as Markdown, and their place in a page of the manual."""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median

from pgasbench.analysis import wording
from pgasbench.analysis.statistics import MIN_LAUNCHES
from pgasbench.base.errors import Refused
from pgasbench.base.words import plural
from pgasbench.bench import peers, targets
from pgasbench.bench.measurements import Measurements, Missing, MissingKind, Side
from pgasbench.bench.memory import Footprint
from pgasbench.bench.targets import BenchRow, Target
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
    found: Measurements,
    footprints: Sequence[Footprint],
    *,
    whole: bool = True,
) -> str:
    """The tables with all their rows, or with only the headline ones."""

    def chosen(rows: Iterable[BenchRow]) -> str:
        return table(row for row in rows if whole or row.is_headline)

    used = {outcome.case.stack for outcome in found.outcomes}
    stacks = ", ".join(
        f"{stack.name} {stack.version}".strip() for stack in info.stacks if stack.name in used
    )
    intervals = "with its 95% interval" if rounds >= MIN_LAUNCHES else "too few for an interval"
    paragraphs = [
        f"Measured on {info.started[:10]} on 2 pinned ranks of {info.machine.cpu} "
        f"({plural(info.machine.cores, 'core')}), with {stacks}. A ratio of times pairs "
        f"the launches of one round, and is the median of {plural(rounds, 'round')}, "
        f"{intervals}. {wording.DAGGER_LEGEND}",
        "**Speed**, ours over the baseline's:",
        chosen(targets.speed_rows(found)),
    ]
    if whole:
        paragraphs.append(PRK_NOTE)
    paragraphs += [
        "**Time**, ours over the baseline's:",
        chosen(targets.time_rows(found)),
        "**Memory**, ours over the baseline's. Ours is the ranks' peak proportional set size in "
        "one launch of one case, less an empty launch's:",
        chosen(targets.memory_rows(footprints, info.patterns)),
    ]
    return "\n\n".join(paragraphs) + "\n"


def table(rows: Iterable[BenchRow]) -> str:
    lines = ["| Case | Baseline | Ratio | Target | Verdict |", "|---|---|---|---|---|"]
    for row in rows:
        ratio = wording.bounded(row.ratio)
        cells = (_side(row.ours), _side(row.baseline), ratio, _target(row.target), _verdict(row))
        lines.append(f"| {' | '.join(map(_cell, cells))} |")
    return "\n".join(lines)


def _side(side: Side) -> str:
    name = f"{side.title} on {side.stack}" if side.stack else side.title
    if side.times:
        return f"{name}: {wording.duration(median(side.times.values()))}"
    if side.memory_bytes is not None:
        return f"{name}: {side.memory_bytes / 1e6:,.0f} MB"
    return name


def _target(target: Target | None) -> str:
    if target is None:
        return "none"
    if target.high == math.inf:
        return f"at least {target.low:g}"
    return f"{target.low:g} to {target.high:g}" if target.low else f"at most {target.high:g}"


def _verdict(row: BenchRow) -> str:
    if row.missing:
        return _missing(row.missing)
    if row.is_met is None:
        return ""
    words = "met" if row.is_met else "missed"
    if row.is_within_noise:
        words += ", within the noise"
    if row.is_suspicious:
        words += f", above {targets.SUSPICIOUS_LEAD}"
    return words


def _missing(missing: Missing) -> str:
    match missing.kind:
        case MissingKind.NO_STACK:
            return "no stack in use has it"
        case MissingKind.CASE_NOT_TIMED:
            return missing.detail
        case MissingKind.PEER_FAILED:
            return f"failed: {missing.detail}"
        case MissingKind.PEER_ABSENT:
            return f"absent: {missing.detail}"
        case MissingKind.PEER_NOT_RUN:
            return "absent: it did not run"
        case MissingKind.NO_MEMORY_BASELINE:
            return "the baseline was not measured"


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
