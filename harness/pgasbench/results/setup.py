"""The set-up of a stack in a run: all that can change the time of a launch, as text by name.

Times of different set-ups are never pooled, and a run is resumed only in its own.
"""

from collections.abc import Mapping

from pgasbench.results.records import RunInfo, StackInfo

# Up to version 0.2.0, `identity` also held hashes of what the other fields tell.
_RESTATED = ("library", "compiler", "variable ")


def shared_setup(info: RunInfo) -> dict[str, str]:
    """The part that holds for all of a run's stacks."""
    return {
        "kernel sources": info.kernel_hash,
        "bind": str(info.study.get("bind") or "core"),
        **info.machine.model_dump(include={"cpu", "system", "settings"}),
    }


def own_setup(stack: StackInfo) -> dict[str, str]:
    return {
        **stack.model_dump(include={"implementation", "version", "transport", "compiler"}),
        "flags": " ".join(stack.flags),
        "marks": ", ".join(stack.marks),
        **{f"${name}": value for name, value in stack.environment.items()},
        **{name: text for name, text in stack.identity.items() if not name.startswith(_RESTATED)},
    }


def setup_of(info: RunInfo, stack: StackInfo) -> dict[str, str]:
    return shared_setup(info) | own_setup(stack)


def differing(one: Mapping[str, str], other: Mapping[str, str]) -> list[str]:
    return [name for name in {**one, **other} if one.get(name) != other.get(name)]
