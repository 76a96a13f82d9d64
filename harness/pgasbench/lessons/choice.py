"""Which stacks a lesson runs on. Nothing is built or probed to find out."""

from collections.abc import Callable, Collection, Sequence

from pgasbench.base.errors import Refused, require_known
from pgasbench.lessons.catalog import RUNTIME_NAMES
from pgasbench.schedulers import login_node
from pgasbench.stacks.conda import CHANNEL, DEFAULTS, Default
from pgasbench.stacks.config import config_path, read_config
from pgasbench.stacks.discovery import discover, simulator_names
from pgasbench.stacks.stack import KNOWN, NEEDS_REAL_STACK, Stack

Say = Callable[[str], None]


def choose_stacks(
    runtimes: Collection[str], name: str | None, *, offline: bool, say: Say
) -> dict[str, Stack]:
    """The named stack, or else the first of each runtime that has one, by runtime.

    A default is fetched only if it is named, or if none of the runtimes has a stack.
    """
    found = discover([name.lower()] if name else [])
    if name:
        stack = _named(name, found, offline, say)
        return {stack.runtime: stack}
    may_default = read_config(config_path()).discover and not login_node.has_scheduler()
    defaults = [d for d in DEFAULTS.values() if may_default and d.stack().runtime in runtimes]
    chosen: dict[str, Stack] = {}
    for stack in (*found, *(default.stack() for default in defaults if default.installed)):
        if stack.runtime in runtimes and not _obstacle(stack):
            chosen.setdefault(stack.runtime, stack)
    if not chosen and defaults and not offline:
        try:
            stack = _installed(defaults[0], say)
            chosen[stack.runtime] = stack
        except Refused as refusal:
            say(str(refusal))
    return chosen


def lacking(runtime: str) -> str:
    return (
        f"No {RUNTIME_NAMES[runtime]} stack can be launched here; "
        "`pgasbench doctor` says how to add one."
    )


def _named(name: str, found: Sequence[Stack], offline: bool, say: Say) -> Stack:
    stacks = {stack.name: stack for stack in found}
    name = name if name in stacks else name.lower()
    if name not in stacks and name in simulator_names(discover(simulators=True)):
        raise Refused(NEEDS_REAL_STACK)
    require_known("stack", [name], [*stacks, *KNOWN])
    if name in stacks:
        if obstacle := _obstacle(stacks[name]):
            raise Refused(f"{name} cannot be used. {obstacle}")
        return stacks[name]
    if name in DEFAULTS and (DEFAULTS[name].installed or not offline):
        return _installed(DEFAULTS[name], say)
    raise Refused(f"{KNOWN[name].reason} Without --stack, a lesson shows a recorded run.")


def _obstacle(stack: Stack) -> str:
    if login_node.needs_allocation(stack) and not login_node.in_job():
        return "Its launcher needs an allocation. Run the lesson inside one."
    return stack.fault


def _installed(default: Default, say: Say) -> Stack:
    if not default.installed:
        say(f"Installing {default.package} from {CHANNEL} (--offline forbids it)")
        default.install()
    return default.stack()
