"""`pgasbench acceptance`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Annotated

from typer import Exit, Option

from pgasbench.acceptance.verdicts import (
    BANDWIDTH,
    MEASURES,
    RATE,
    Pair,
    Verdict,
    crossed,
    judge,
    pairings,
)
from pgasbench.base.errors import Refused
from pgasbench.cli import options
from pgasbench.cli.output import complain, results, say, table, warn
from pgasbench.cli.progress import INTERRUPTED, RunProgress
from pgasbench.launch.choice import survey
from pgasbench.launch.launch import Launch
from pgasbench.results.records import Sample
from pgasbench.results.store import RunWriter, read_run
from pgasbench.running import loop as runner
from pgasbench.running.schedule import assign
from pgasbench.schedulers.hosts import allocation
from pgasbench.study.room import require_room


def acceptance(
    min_rate: Annotated[
        float, Option(min=0, help="Million 8-byte messages/s that each host must send.")
    ] = 0,
    min_bandwidth: Annotated[
        float, Option(min=0, help="GB/s that each host must send in 256 KiB messages.")
    ] = 0,
    tolerance: Annotated[
        float, Option(min=0, max=100, help="Percent below the typical host at which one is named.")
    ] = 25,
    rounds: Annotated[int, Option(min=1, max=1000, help="Pairings of each host.")] = 6,
    variant: Annotated[str, Option(help="The variant of rate.")] = "two-sided",
    stacks: options.Stacks = None,
    ppn: Annotated[int, Option(min=1, help="Ranks per node.")] = 1,
    hosts: options.Hosts = None,
    bind: options.Bind = None,
    timeout: options.Timeout = None,
    seed: options.Seed = None,
    out: options.Out = None,
    offline: options.Offline = False,
    config: options.Config = None,
) -> None:
    """Run rate over seeded pairings of the hosts, name the slow ones, and fail below thresholds."""
    if not min_rate + min_bandwidth + tolerance >= 0:
        raise Refused("A threshold or tolerance of nan would pass every host. Give a number.")
    planner, study, cases = options.read_request(
        ["rate"],
        [f"size={RATE.size},{BANDWIDTH.size}"],
        stacks=stacks or None,
        variants=variant,
        nodes=2,
        ppn=ppn,
        hosts=hosts,
        bind=bind,
        timeout=timeout,
        seed=seed,
    )
    granted = allocation()
    names = list(dict.fromkeys(study.hosts or (granted.hosts if granted else ())))
    if len(names) < 2:
        raise Refused("Pairings need two hosts or more. Run inside an allocation, or give --hosts.")
    require_room(cases, study)
    runtimes = {runtime for case in cases for runtime in case.runtimes}
    found = survey(planner, study.stacks, runtimes, offline=offline, say=say)
    per_pair = assign(study, cases, found.usable)
    runner.require_launches(study, per_pair, found)

    pairs = list(pairings(names, rounds, study.seed))
    study = study.model_copy(update={"launches": len(pairs)})
    info = runner.describe_run(study, per_pair, found, planner.patterns)
    # Without identities `resume` refuses the run, which it would finish on the wrong pairs.
    unresumable = tuple(stack.model_copy(update={"identity": {}}) for stack in info.stacks)
    info = info.model_copy(update={"stacks": unresumable})
    writer = RunWriter.create(out or runner.default_folder(), info)
    # Each pair is a round of the stored run, so a sample's round tells whose it is.
    _measure(
        writer,
        [
            replace(launch, study=study, round=number, hosts=pair)
            for number, pair in enumerate(pairs)
            for launch in per_pair
        ],
    )
    measured = [(pairs[sample.round], sample) for sample in read_run(writer.folder).samples]
    thresholds = dict(zip(MEASURES, (min_rate, min_bandwidth), strict=True))
    verdicts = judge(measured, thresholds, tolerance / 100)
    _print_verdicts(verdicts)
    if len(names) == 2:
        results.print("Two hosts have only each other: it takes three to tell which is slow.")
    results.print(f"The samples are in {writer.folder}", soft_wrap=True)
    if faults := _faults(measured, verdicts):
        complain("\n".join(["Not accepted.", *faults]))
        raise Exit(1)
    results.print("Accepted." if any(thresholds.values()) else "No threshold was given.")


def _measure(writer: RunWriter, launches: Sequence[Launch]) -> None:
    """One pair at a time, so that a slow pair is not two pairs sharing a link."""
    progress = RunProgress(sum(len(launch.cases) for launch in launches))
    worker = runner.Runner(writer, progress.count, warn)
    try:
        with writer.exclusive(), writer.reserve(), progress.bar:
            for launch in launches:
                progress.begin(launch)
                worker.run(launch)
    except (KeyboardInterrupt, OSError) as error:
        cause = str(error) or "interrupted"
        complain(f"No verdict: {cause}. The finished samples are in {writer.folder}")
        raise Exit(1 if isinstance(error, OSError) else INTERRUPTED) from None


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
    results.print(f"Hosts that stand out: {', '.join(outliers) or 'none'}.", soft_wrap=True)


def _faults(measured: Sequence[tuple[Pair, Sample]], verdicts: Sequence[Verdict]) -> list[str]:
    faults = [
        f"{one} with {other} on {sample.stack}: "
        f"{sample.reason or 'the ranks did not run on two nodes'} ({sample.log})"
        for (one, other), sample in measured
        if not crossed(sample)
    ]
    if slow := sorted({each.host for each in verdicts if each.below_threshold}):
        faults.append(f"Below a threshold: {', '.join(slow)}.")
    return list(dict.fromkeys(faults))


COMMANDS = {"acceptance": acceptance}
