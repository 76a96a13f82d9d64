"""`pgasbench doctor`."""

from collections.abc import Sequence

from pgasbench.cli import options
from pgasbench.cli.output import print_json, results, say, table
from pgasbench.doctor.checks import Diagnosis
from pgasbench.doctor.checkup import check_up
from pgasbench.launch.choice import Survey, survey
from pgasbench.stacks.config import config_path
from pgasbench.stacks.stack import UNPROBED

JSON_KEYS = {
    *("name", "runtime", "implementation", "version", "transport"),
    *("usable", "reason", "capabilities", "marks"),
}


def doctor(
    stacks: options.Stacks = None,
    offline: options.Offline = False,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Build and probe every stack. Give cause and cure for all that would spoil a comparison."""
    names = [name.strip().lower() for names in stacks or () for name in names.split(",")]
    if path := config_path():
        say(f"Reading stacks from {path}")
    planner = options.load_planner()
    found = survey(planner, names, offline=offline, reprobe=True, simulators=True, say=say)
    diagnoses = check_up(found, planner)
    if as_json:
        print_json(
            {
                "stacks": [info.model_dump(include=JSON_KEYS) for info in found.infos],
                "diagnoses": [diagnosis.model_dump() for diagnosis in diagnoses],
            }
        )
    else:
        _print(found, diagnoses)


def _print(found: Survey, diagnoses: Sequence[Diagnosis]) -> None:
    waiting = {stack.name for stack in found.unprobed}
    overview = table("stack", "runtime", "implementation", "version", "transport", "usable")
    for info in found.infos:
        state = "yes" if info.usable else UNPROBED if info.name in waiting else "no"
        verdict = ", ".join([state, *info.marks])
        overview.add_row(
            info.name, info.runtime, info.implementation, info.version, info.transport, verdict
        )
    results.print(overview)
    for stack in (each.stack for each in found.usable):
        if chosen := stack.shown_environment.get(stack.compiler_variable):
            results.print(f"{stack.name}: compiles with {stack.compiler_variable}={chosen}.")
    for info in found.infos:
        for capability in info.capabilities:
            results.print(f"{info.name}: {capability} works.", soft_wrap=True)
    for info in found.unusable:
        verdict = ":" if info.name in waiting else " is left out."
        results.print(f"{info.name}{verdict} {info.reason}", soft_wrap=True)
    for diagnosis in diagnoses:
        if diagnosis not in found.diagnoses:  # those are part of a reason above
            subject = diagnosis.stack or "This host"
            results.print(f"\n{subject}: {diagnosis.problem}", style="yellow", soft_wrap=True)
            results.print(f"  Cure: {diagnosis.cure}", soft_wrap=True)


COMMANDS = {"doctor": doctor}
