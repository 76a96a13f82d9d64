"""`pgasbench doctor`."""

from pgasbench.cli import options
from pgasbench.cli.output import print_json, results, say, table
from pgasbench.survey import PUT_SIGNAL, survey

JSON_KEYS = {
    *("name", "runtime", "implementation", "version", "transport"),
    *("usable", "reason", "capabilities"),
}


def doctor(
    stacks: options.Stacks = None, offline: options.Offline = False, as_json: options.Json = False
) -> None:
    """Build and probe every stack, and give cause and cure for each that is missing."""
    names = [name.strip().lower() for names in stacks or () for name in names.split(",")]
    found = survey(options.load_planner(), names, offline=offline, reprobe=True, say=say)
    if as_json:
        print_json({"stacks": [info.model_dump(include=JSON_KEYS) for info in found.infos]})
        return
    overview = table("stack", "runtime", "implementation", "version", "transport", "usable")
    for info in found.infos:
        verdict = ", ".join(["yes" if info.usable else "no", *info.marks])
        overview.add_row(
            info.name, info.runtime, info.implementation, info.version, info.transport, verdict
        )
    results.print(overview)
    for info in (each.info for each in found.usable if each.info.runtime == "shmem"):
        state = "works" if PUT_SIGNAL in info.capabilities else "is missing or does not work"
        results.print(f"{info.name}: {PUT_SIGNAL} {state}.", soft_wrap=True)
    for info in found.unusable:
        results.print(f"{info.name} is left out. {info.reason}", soft_wrap=True)


COMMANDS = {"doctor": doctor}
