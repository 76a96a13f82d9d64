"""Which stacks are usable: those that compile, launch the right number of ranks and move data."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from pgasbench.build import RUNTIMES, build_all, compiler, compiler_flags, compiler_version
from pgasbench.cases import Planner
from pgasbench.discovery import discover, with_free_name
from pgasbench.embedded import CHANNEL, DEFAULTS, Default
from pgasbench.errors import Refused
from pgasbench.launch import Launch
from pgasbench.names import require_known
from pgasbench.paths import fingerprint
from pgasbench.records import Sample, StackInfo
from pgasbench.stacks import STANDARD, Stack
from pgasbench.study import Study
from pgasbench.watch import carry_out

PROBE = (2, "halo/flags:local=4x4x4x4")
PROBE_STUDY = Study(check_only=True, timeout=30)

# A header may declare put-with-signal where the library has a stub that hangs or aborts, so the
# kernels use it only when told to, and only a launch can show whether they may be.
PUT_SIGNAL = "put-with-signal"
PUT_SIGNAL_VARIABLE = "PGASBENCH_PUT_SIGNAL"
PUT_SIGNAL_PROBE = (2, "halo/push:local=4x4x4x4")
PUT_SIGNAL_STUDY = Study(check_only=True, timeout=5)

Say = Callable[[str], None]


@dataclass(frozen=True)
class Usable:
    """A stack that passed its probe, with its binary."""

    stack: Stack
    binary: Path
    info: StackInfo


@dataclass(frozen=True)
class Survey:
    usable: tuple[Usable, ...]
    unusable: tuple[StackInfo, ...]

    @property
    def infos(self) -> tuple[StackInfo, ...]:
        return (*(each.info for each in self.usable), *self.unusable)


def runtimes_of(names: Sequence[str], found: Sequence[Stack]) -> set[str]:
    """The runtimes of the named stacks, installed or not."""
    known = {each.name: each.runtime for each in STANDARD.values()}
    known |= {each.name: each.runtime for each in found}
    require_known("stack", names, known)
    return {known[name] for name in names}


def survey(
    planner: Planner,
    names: Sequence[str] = (),
    runtimes: Collection[str] = RUNTIMES,
    *,
    offline: bool = False,
    reprobe: bool = False,
    say: Say = lambda message: None,
) -> Survey:
    """Build and probe the named stacks, or else all stacks of the given runtimes."""
    found = discover()
    runtimes_of(names, found)

    def wanted(stack: Stack | StackInfo) -> bool:
        return stack.name in names if names else stack.runtime in runtimes

    def examine(stacks: Sequence[Stack], defaults: Sequence[Default]) -> None:
        candidates = list(stacks)
        for default in defaults:
            reason = _provide(default, offline, say)
            stack = with_free_name(default.stack(), [each.name for each in found])
            if reason:
                results[stack.name] = stack.info(reason)
            else:
                candidates.append(stack)
        if candidates:
            say(f"Building and probing {', '.join(stack.name for stack in candidates)}")
            for stack, binary in zip(candidates, build_all(candidates), strict=True):
                results[stack.name] = probe(stack, binary, planner, reprobe)

    # A default stands in where it is asked for by name, or where its runtime is missing or broken.
    results: dict[str, Usable | StackInfo] = {}
    offered = {stack.name if names else stack.runtime for stack in found}
    defaults = [default for default in DEFAULTS.values() if wanted(default.stack())]
    missing = [d for d in defaults if (d.name if names else d.stack().runtime) not in offered]
    examine([stack for stack in found if wanted(stack)], missing)
    if not names:
        working = {each.stack.runtime for each in results.values() if isinstance(each, Usable)}
        examine([], [d for d in defaults if d not in missing and d.stack().runtime not in working])

    absent = {name: info for name, info in STANDARD.items() if wanted(info)}
    ordered = (absent | results).values()
    return Survey(
        tuple(each for each in ordered if isinstance(each, Usable)),
        tuple(each for each in ordered if isinstance(each, StackInfo)),
    )


def probe(
    stack: Stack, binary: Path | Refused, planner: Planner, again: bool = False
) -> Usable | StackInfo:
    """Exchange a halo between two ranks. A success is remembered, with the capabilities."""
    if isinstance(binary, Refused):
        return stack.info(str(binary))
    (case,) = planner.resolve([PROBE])
    if isinstance(case, Refused):
        raise case
    launch = Launch(stack, binary, [case], PROBE_STUDY)
    memory = binary.with_name(f"probe-{fingerprint(stack, launch.line())}.json")
    try:
        header = None if again else json.loads(memory.read_text())
    except (OSError, json.JSONDecodeError):
        header = None
    if header is None or "capabilities" not in header:
        samples: list[Sample] = []
        lines: list[str] = []
        header = carry_out(launch, samples.append, lines.append).header
        if samples[0].status != "ok":
            memory.unlink(missing_ok=True)
            log = memory.with_suffix(".log")
            log.write_text("\n".join(lines) + "\n")
            return stack.info(
                f"It compiles, but a probe on 2 ranks failed ({samples[0].status}): "
                f"{samples[0].reason.rstrip('.')}. The launch line and its output are in {log}"
            )
        header["capabilities"] = [PUT_SIGNAL] if _signals(stack, binary, planner) else []
        memory.write_text(json.dumps(header))
    capabilities = tuple(header.get("capabilities", ()))
    if stack.runtime == "shmem":
        stack = _with_put_signal(stack, PUT_SIGNAL in capabilities)
    details = {
        "capabilities": capabilities,
        "implementation": stack.implementation or header.get("implementation", ""),
        "version": stack.version or header.get("version", ""),
        "compiler": compiler_version(compiler()),
        "flags": (*compiler_flags(), *stack.info().flags),
    }
    return Usable(stack, binary, stack.info().model_copy(update=details))


def _signals(stack: Stack, binary: Path, planner: Planner) -> bool:
    """Whether OpenSHMEM's put-with-signal delivers a checked halo."""
    if stack.runtime != "shmem":
        return False
    (case,) = planner.resolve([PUT_SIGNAL_PROBE])
    if isinstance(case, Refused):
        return False
    samples: list[Sample] = []
    signalling = _with_put_signal(stack, enabled=True)
    carry_out(Launch(signalling, binary, [case], PUT_SIGNAL_STUDY), samples.append)
    return samples[0].status == "ok"


def _with_put_signal(stack: Stack, enabled: bool) -> Stack:
    environment = stack.environment | {PUT_SIGNAL_VARIABLE: str(int(enabled))}
    return stack.model_copy(update={"environment": environment})


def _provide(default: Default, offline: bool, say: Say) -> str:
    """Install a default if need be. Returns why that was not possible, or nothing."""
    if default.installed:
        return ""
    if offline:
        return (
            f"It is not installed, and --offline forbids fetching it from {CHANNEL}. "
            "Put an install on PATH, or run once without --offline."
        )
    say(f"Installing {default.package} from {CHANNEL} into {default.prefix} (--offline forbids it)")
    try:
        default.install()
    except Refused as refusal:
        return str(refusal)
    return ""
