"""`pgasbench run`."""

from pgasbench.base.errors import Refused
from pgasbench.cli import options
from pgasbench.cli.acceptance import acceptance
from pgasbench.cli.progress import StudyProgress
from pgasbench.cli.report import report
from pgasbench.running.studies import run_study
from pgasbench.study.study import DEFAULT_LAUNCHES


def run(
    what: options.What = None,
    stacks: options.Stacks = None,
    variants: options.Variants = None,
    ranks: options.Ranks = None,
    nodes: options.Nodes = None,
    ppn: options.Ppn = None,
    hosts: options.Hosts = None,
    bind: options.Bind = None,
    platform: options.Platform = None,
    memory: options.Memory = None,
    assignments: options.Assignments = None,
    launches: options.Launches = None,
    precision: options.Precision = None,
    budget: options.Budget = None,
    variants_from: options.VariantsFrom = None,
    check_only: options.CheckOnly = False,
    timeout: options.Timeout = None,
    seed: options.Seed = None,
    out: options.Out = None,
    offline: options.Offline = False,
    config: options.Config = None,
) -> None:
    """Check and time cases on every usable stack, then compare them and draw the plots."""
    if [name.lower() for name in what or ()] == ["acceptance"]:
        own = variants, ranks, nodes, ppn, assignments, precision, budget, variants_from, check_only
        if any(own) or platform or memory:
            raise Refused(
                "The acceptance suite has its own options: `pgasbench acceptance --help`."
            )
        acceptance(
            rounds=launches or DEFAULT_LAUNCHES,
            stacks=stacks,
            hosts=hosts,
            bind=bind,
            timeout=timeout,
            seed=seed,
            out=out,
            offline=offline,
        )
        return
    planner, study, _ = options.read_request(
        what,
        assignments,
        stacks=stacks or None,
        variants=variants,
        ranks=ranks,
        nodes=nodes,
        ppn=ppn,
        hosts=hosts,
        bind=bind,
        platform=platform,
        memory=memory,
        launches=launches,
        precision=precision,
        budget=budget,
        variants_from=variants_from,
        check_only=check_only,
        timeout=timeout,
        seed=seed,
    )
    report([run_study(study, out, planner, StudyProgress(), offline=offline)])


COMMANDS = {"run": run}
