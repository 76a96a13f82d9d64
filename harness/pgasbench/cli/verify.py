"""`pgasbench verify`."""

from collections import Counter

from typer import Exit

from pgasbench.cli import options
from pgasbench.cli.options import load_planner
from pgasbench.cli.output import print_json, tell
from pgasbench.results.records import FAILURES
from pgasbench.results.repeat import with_config
from pgasbench.running import verification
from pgasbench.stacks.config import Site
from pgasbench.study.request import Request

KEPT = {"stacks", "variants", "variants_from", "ranks", "set", "seed", "timeout"}


@options.command(
    without=options.STUDY_FLAGS.keys() - KEPT, ranks=",".join(map(str, verification.RANKS))
)
def verify(
    request: Request, site: Site, what: options.EveryPattern = None, as_json: options.Json = False
) -> None:
    """Look for races, with each runtime made as unforgiving as its standard allows."""
    request, planner = request.of(*what or ()), load_planner(site)
    own, cases = request.own_folder(planner), []
    for verdict in verification.verify(request, planner, site):
        if verdict.status in FAILURES:
            line = with_config(verdict.repeat_line(own), site.chosen)
            verdict = verdict.but(reason=f"{verdict.reason.removesuffix('.')}. To repeat: {line}")
        cases.append(verdict)
        if not as_json:
            ranks = f"{verdict.ranks} rank{'s' * (verdict.ranks > 1)}"
            failed = "red" if verdict.status in FAILURES else None
            tell(f"{verdict.status:<12}{verdict.name} on {verdict.stack}, {ranks}", style=failed)
            for sentence in filter(None, verdict.reason.replace(". ", ".\n").split("\n")):
                tell(f"    {sentence}")
    counts = Counter(each.status for each in cases)
    if as_json:
        print_json({"cases": [each.model_dump() for each in cases]})
    else:
        tell(", ".join(f"{count} {status}" for status, count in counts.items()))
    if any(counts[status] for status in FAILURES):
        raise Exit(1)
    if counts["refused"] or not counts["ok"]:
        raise Exit(2)
