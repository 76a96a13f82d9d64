"""`pgasbench plan`."""

import math
from collections.abc import Sequence
from dataclasses import asdict

from rich.filesize import decimal

from pgasbench.base.errors import Refused
from pgasbench.cli import options
from pgasbench.cli.options import load_planner
from pgasbench.cli.output import print_json, results, table
from pgasbench.schedulers import available
from pgasbench.schedulers.hosts import abridged
from pgasbench.stacks.config import Site
from pgasbench.study.cases import Case
from pgasbench.study.request import Request, make_plan
from pgasbench.study.room import memory_cap, require_room, simulation_cost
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
        told = [
            case.model_dump(include={"pattern", "variant", "ranks", "nodes"})
            | {"ppn": case.layout.ppn}
            | case.model_dump(include=JSON_KEYS)
            | {"off_node_bytes": case.leaving_bytes}
            | ({"simulation": asdict(simulation_cost(case))} if study.platform else {})
            for case in cases
        ]
        print_json({"cases": told})
        return
    _print_cases(cases, simulated=bool(study.platform))
    if study.platform:
        _print_simulation(cases, study)
    elif pool := available(study.hosts):
        results.print(f"Hosts: {abridged(pool.hosts)}.")
    results.print(
        f"Cases: {len(cases)}. Launches of each, on every stack that has it: {study.rounds}."
    )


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
    for pattern in dict.fromkeys(case.pattern for case in cases):
        chosen = [case for case in cases if case.pattern == pattern]
        settings = [[f"{key}={value}" for key, value in c.parameters.items()] for c in chosen]
        common = set.intersection(*map(set, settings))
        results.print(
            f"{pattern}:", *(text for text in settings[0] if text in common), style="bold"
        )
        spread = any(case.nodes > 1 for case in chosen)
        uneven = any(round(case.imbalance, 2) > 1 for case in chosen)
        extra = ["off-node/step"] * spread + ["imbalance"] * uneven + ["to simulate"] * simulated
        rows = table(
            "variant", "ranks", "parameters", "local shape", "message bytes", "memory/rank", *extra
        )
        for case, texts in zip(chosen, settings, strict=True):
            sizes = dict.fromkeys([case.message_bytes.min, case.message_bytes.max])
            rows.add_row(
                case.variant,
                str(case.ranks) + f" ({case.nodes} x {case.layout.ppn})" * spread,
                " ".join(text for text in texts if text not in common),
                case.local_shape,
                " to ".join(f"{size:,}" for size in sizes),
                decimal(case.memory_bytes),
                *[decimal(round(case.leaving_bytes))] * spread,
                *[f"{case.imbalance:.2f}"] * uneven,
                *([_cost(case)] if simulated else []),
            )
        results.print(rows)
