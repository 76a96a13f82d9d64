"""`pgasbench acceptance`."""

from collections.abc import Sequence
from itertools import groupby
from typing import Annotated

from typer import Exit, Option

from pgasbench.acceptance import hosts
from pgasbench.acceptance.hosts import Verdict
from pgasbench.base.errors import Refused
from pgasbench.cli import options
from pgasbench.cli.options import load_planner
from pgasbench.cli.output import COULD_NOT_TELL, complain, results, table, tell
from pgasbench.cli.progress import RunProgress
from pgasbench.results import junit
from pgasbench.stacks.config import Site
from pgasbench.study.request import Request

NO_YARDSTICK = "Add a third host, or give --min-rate or --min-bandwidth."
NOT_FOR_ACCEPTANCE = {
    *options.SIMULATION,
    *options.TIMING,
    "ranks",
    "nodes",
    "set",
    "scale",
    "env",
    "baseline",
    "share",
}


@options.command(NOT_FOR_ACCEPTANCE, {"variants", "ppn"}, variants=hosts.DEFAULT_VARIANT, ppn="1")
def acceptance(
    request: Request,
    site: Site,
    min_rate: Annotated[
        float, Option(min=0, help="Million 8-byte messages/s that each host must send.")
    ] = 0,
    min_bandwidth: Annotated[
        float, Option(min=0, help="GB/s that each host must send in 256 KiB messages.")
    ] = 0,
    tolerance: Annotated[
        float, Option(min=0, max=100, help="Fail hosts this many percent below the median.")
    ] = 25,
    rounds: Annotated[
        int, Option(min=1, max=1000, help="Partners that each host is measured with.")
    ] = 6,
    out: options.Out = None,
    junit_file: options.Junit = None,
) -> None:
    """Find slow nodes, by measuring message rate and bandwidth between pairs of hosts."""
    thresholds = {hosts.RATE: min_rate, hosts.BANDWIDTH: min_bandwidth}
    with junit.reporting(junit_file, "acceptance") as write_checks:
        if not min_rate + min_bandwidth + tolerance >= 0:
            raise Refused("A threshold or tolerance of nan would pass every host. Give a number.")
        planner, progress = load_planner(site), RunProgress(site)
        folder, measured = hosts.measure_pairs(request, rounds, out, planner, progress, site)
        verdicts = hosts.judge(measured, thresholds, tolerance / 100)
        checks = list(hosts.checks(measured, verdicts))
        only_two = len({each.host for each in verdicts}) == 2
        if in_doubt := only_two and not any(thresholds.values()):
            checks.append(junit.Check("pairs", "a slow host would show", "error", NO_YARDSTICK))
        write_checks(checks)
    _print_verdicts(verdicts)
    if only_two:
        results.print("Two hosts have only each other: it takes three to tell which is slow.")
    tell(f"The samples are in {folder}")
    if faults := hosts.faults_of(measured, verdicts):
        complain("\n".join(["Not accepted.", *faults]))
        raise Exit(1)
    if in_doubt:
        complain(f"The check could not tell. {NO_YARDSTICK}")
        raise Exit(COULD_NOT_TELL)
    results.print("Accepted." if any(thresholds.values()) else "Accepted, with no threshold given.")


def _print_verdicts(verdicts: Sequence[Verdict]) -> None:
    for (stack, measure), group in groupby(verdicts, lambda each: (each.stack, each.measure)):
        rows = table("host", f"{measure.unit} on {stack}", "of typical", "")
        for each in sorted(group, key=lambda each: each.value):
            notes = {"stands out": each.stands_out, "below threshold": each.below_threshold}
            rows.add_row(
                each.host,
                f"{each.value:.3g}",
                f"{each.value / each.typical:.0%}" if each.typical else "",
                ", ".join(note for note, applies in notes.items() if applies),
            )
        results.print(rows)
    outliers = sorted({each.host for each in verdicts if each.stands_out})
    tell(f"Hosts that stand out: {', '.join(outliers) or 'none'}.")
