"""`pgasbench acceptance`."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Annotated

from typer import Exit, Option

from pgasbench.acceptance import hosts
from pgasbench.acceptance.hosts import HostResult
from pgasbench.base.errors import Refused
from pgasbench.cli import options
from pgasbench.cli.options import load_planner
from pgasbench.cli.output import COULD_NOT_TELL, complain, results, table, tell
from pgasbench.cli.progress import RunProgress
from pgasbench.results import junit
from pgasbench.stacks.config import Site
from pgasbench.study.request import Request

NEEDS_REFERENCE = "Add a third host, or give --min-rate or --min-bandwidth."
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
        if any(map(math.isnan, (min_rate, min_bandwidth, tolerance))):
            raise Refused("A threshold or tolerance of nan would pass every host. Give a number.")
        planner, progress = load_planner(site), RunProgress(site)
        folder, measured = hosts.measure_pairs(request, rounds, out, planner, progress, site)
        judged = hosts.judge(measured, thresholds, tolerance / 100)
        checks = list(hosts.checks(measured, judged))
        only_two = len({result.host for result in judged}) == 2
        in_doubt = only_two and not any(thresholds.values())
        if in_doubt:
            checks.append(junit.Check("pairs", "a slow host would show", "error", NEEDS_REFERENCE))
        write_checks(checks)
    _print_hosts(judged)
    if only_two:
        results.print("Two hosts have only each other: it takes three to tell which is slow.")
    tell(f"The samples are in {folder}")
    if faults := hosts.faults_of(measured, judged):
        complain("\n".join(["Not accepted.", *faults]))
        raise Exit(1)
    if in_doubt:
        complain(f"The check could not tell. {NEEDS_REFERENCE}")
        raise Exit(COULD_NOT_TELL)
    results.print("Accepted." if any(thresholds.values()) else "Accepted, with no threshold given.")


def _print_hosts(judged: Sequence[HostResult]) -> None:
    for (stack, measure), group in groupby(judged, lambda result: (result.stack, result.measure)):
        rows = table("host", f"{measure.unit} on {stack}", "of typical", "")
        for result in sorted(group, key=lambda result: result.value):
            notes = {"stands out": result.stands_out, "below threshold": result.below_threshold}
            rows.add_row(
                result.host,
                f"{result.value:.3g}",
                f"{result.value / result.typical:.0%}" if result.typical else "",
                ", ".join(note for note, applies in notes.items() if applies),
            )
        results.print(rows)
    outliers = sorted({result.host for result in judged if result.stands_out})
    tell(f"Hosts that stand out: {', '.join(outliers) or 'none'}.")
