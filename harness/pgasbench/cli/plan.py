"""`pgasbench plan`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict

from more_itertools import map_reduce
from rich.filesize import decimal

from pgasbench.base.errors import Refused
from pgasbench.cli import options
from pgasbench.cli.options import load_planner
from pgasbench.cli.output import print_json, results, table
from pgasbench.schedulers import available
from pgasbench.schedulers.hosts import abridged
from pgasbench.stacks.config import Site
from pgasbench.study.cases import Case
from pgasbench.study.memory_limits import memory_cap, require_room, simulation_cost
from pgasbench.study.request import Request, make_plan
from pgasbench.study.study import Study

JSON_KEYS = {"parameters", "local_shape", "message_bytes", "memory_bytes", "imbalance"}


@options.command()
def plan(
    request: Request,
    site: Site,
    what: options.What = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Show what `run` would do with the same arguments, at any rank count. Launches nothing."""
    _, study, cases = make_plan(request.of(*what or ()), load_planner(site), site, simulates=True)
    if as_json:
        print_json({"cases": [_as_json(case, simulated=bool(study.platform)) for case in cases]})
        return
    _print_cases(cases, simulated=bool(study.platform))
    if study.platform:
        _print_simulation(cases, study)
    elif pool := available(study.hosts):
        results.print(f"Hosts: {abridged(pool.hosts)}.")
    results.print(
        f"Cases: {len(cases)}. Launches of each, on every stack that has it: {study.rounds}."
    )


def _as_json(case: Case, simulated: bool) -> dict[str, object]:
    fields = case.model_dump(include={"pattern", "variant", "ranks", "nodes"})
    fields["ppn"] = case.layout.ppn
    fields |= case.model_dump(include=JSON_KEYS)
    fields["off_node_bytes"] = case.leaving_bytes
    if simulated:
        fields["simulation"] = asdict(simulation_cost(case))
    return fields


def _print_simulation(cases: Sequence[Case], study: Study) -> None:
    costs = list(map(simulation_cost, cases))
    results.print(
        f"Platform: {study.platform}.\n"
        f"Simulating takes about {math.ceil(sum(cost.seconds for cost in costs)):,} s and "
        f"{decimal(round(max(cost.memory_bytes for cost in costs)))}. The caps are "
        f"{study.timeout:g} s a case and {decimal(memory_cap(study))}."
    )
    try:
        require_room(cases, study)
    except Refused as refusal:
        results.print(f"`run` would refuse this. {refusal}", style="yellow")


def _cost(case: Case) -> str:
    cost = simulation_cost(case)
    return f"{math.ceil(cost.seconds):,} s, {decimal(round(cost.memory_bytes))}"


def _print_cases(cases: Sequence[Case], simulated: bool) -> None:
    """A table for each pattern, under the settings that all its cases share."""
    for pattern, of_pattern in map_reduce(cases, lambda case: case.pattern).items():
        shared = [
            setting
            for setting in _settings(of_pattern[0])
            if all(setting in _settings(case) for case in of_pattern)
        ]
        results.print(f"{pattern}:", *shared, style="bold")
        columns = _columns(of_pattern, shared, simulated)
        rows = table(*columns)
        for case in of_pattern:
            rows.add_row(*(cell(case) for cell in columns.values()))
        results.print(rows)


def _columns(
    cases: Sequence[Case], shared: Sequence[str], simulated: bool
) -> dict[str, Callable[[Case], str]]:
    """Each column's heading, and the function that gives a case's cell."""
    columns: dict[str, Callable[[Case], str]] = {
        "variant": lambda case: case.variant,
        "ranks": lambda case: str(case.ranks),
        "parameters": lambda case: " ".join(text for text in _settings(case) if text not in shared),
        "local shape": lambda case: case.local_shape,
        "message bytes": _message_bytes,
        "memory/rank": lambda case: decimal(case.memory_bytes),
    }
    if any(case.nodes > 1 for case in cases):
        columns["ranks"] = lambda case: f"{case.ranks} ({case.nodes} x {case.layout.ppn})"
        columns["off-node/step"] = lambda case: decimal(round(case.leaving_bytes))
    if any(round(case.imbalance, 2) > 1 for case in cases):
        columns["imbalance"] = lambda case: f"{case.imbalance:.2f}"
    if simulated:
        columns["to simulate"] = _cost
    return columns


def _settings(case: Case) -> list[str]:
    return [f"{name}={value}" for name, value in case.parameters.items()]


def _message_bytes(case: Case) -> str:
    least, most = case.message_bytes.min, case.message_bytes.max
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"
