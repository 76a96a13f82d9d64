"""Copies of the variants in which one synchronizing call at a time is removed or weakened.

All of a runtime's mutants are in one binary, and PGASBENCH_MUTANT chooses among them.
"""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pgasbench.base.paths import kernel_tree
from pgasbench.stacks.build import read_sources

SWITCH = """#include <cstdlib>
inline bool mutant(int number) {
  const char* chosen = std::getenv("PGASBENCH_MUTANT");
  return chosen != nullptr && std::atoi(chosen) == number;
}
"""
ARGUMENTS = r"\((?:[^()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*\)"
OBJECT = rf"(?:[\w:]+(?:\[[^\]]*\]|{ARGUMENTS})?(?:\.|->))"
STATEMENT = r"(?:(?<=  )|(?<=\) )|(?<=\{ ))"
SYNCHRONIZES = (
    r"MPI_(?:Win_(?:flush\w*|sync|fence|post|start|complete|wait)|Barrier|Wait|Waitall)|flush_puts|flush_gets|meet"
    r"|shmem_(?:quiet|fence|barrier_all|sync_all|barrier|team_sync|\w+_wait_until)|upcxx::barrier"
    rf"|{OBJECT}+(?:sync|raise|raise_all|wait_for|barrier|lock|unlock)"
)

# What is done to a call: its name, what finds the call, and the mutant's expression for it.
RULES = [
    ("removed", rf"{STATEMENT}(?:{SYNCHRONIZES}){ARGUMENTS}(?=;)", "0"),
    ("removed", rf"{STATEMENT}({OBJECT}*?[\w:]+(?:{ARGUMENTS})?)\s*\.wait\(\)(?=;)", r"\1"),
    ("local", rf"MPI_Win_flush({ARGUMENTS})", r"MPI_Win_flush_local\1"),
    ("local", rf"MPI_Win_flush_all({ARGUMENTS})", r"MPI_Win_flush_local_all\1"),
    ("local", rf"{STATEMENT}flush_puts({ARGUMENTS})(?=;)", r"flush_gets\1"),
    ("fence", r"shmem_quiet\(\)", "shmem_fence()"),
    ("sync", r"shmem_barrier_all\(\)", "shmem_sync_all()"),
    ("nbi", rf"(shmem_putmem|shmem_double_put)({ARGUMENTS})", r"\1_nbi\2"),
    (
        "source",
        r"upcxx::rput(\([^;]*?,[^;]*?,[^;]*?,\s*)upcxx::operation_cx(::as_promise\(puts\)\))",
        r"upcxx::rput\1upcxx::source_cx\2",
    ),
    (
        "split",
        r"MPI_Fetch_and_op\(&(count|kTaken), &(\w+), MPI_UINT64_T, ([^;]*?), MPI_\w+, ([\w.]+)\)",
        r"(\2 = read_word(\4, \3), write_word(\4, \3, \2 + \1))",
    ),
]
# The same for what has a value.
VALUE_RULES = [
    ("always", rf"locks_\.try_lock{ARGUMENTS}", "true"),
    ("always", r"value >= step", "true"),
    ("never", r"value < step|arrived < due|queue\.closed < shift_\.peers\.size\(\)", "false"),
    ("never", r"queue\.tail < queue\.announced", "false"),
    (
        "split",
        r"shmem_ulong_atomic_fetch_add\(([\w.()]+), ((?:outbox\.)?count), ([\w.]+)\)",
        r"[&] { const auto old = shmem_ulong_atomic_fetch(\1, \3); "
        r"shmem_ulong_atomic_swap(\1, old + \2, \3); return old; }()",
    ),
    (
        "split",
        r"([\w.]+)->fetch_add\(([^;]*?), ((?:outbox\.)?count), ([\w:]+)\)\.wait\(\)",
        r"[&] { const auto old = \1->load(\2, \4).wait(); "
        r"\1->store(\2, old + \3, \4).wait(); return old; }()",
    ),
]
WITH_TEAMS = re.compile(r"#if SHMEM_MAJOR_VERSION.*?\n(.*?)#else(.*?)#endif", re.DOTALL)
EACH_OR_ALL = re.compile(r"if \(must_flush_each\(\)\) \{(.*?)\} else \{(.*?)\}", re.DOTALL)
UNTOUCHED = ("runtime.cpp", "dropin.cpp", "progress.hpp")


@dataclass(frozen=True)
class Mutant:
    number: int
    file: Path
    name: str
    """Such as `mpi/rate/put.cpp: MPI_Win_sync 2 removed`: the file's second such call."""

    def variants(self):
        """The patterns and variants whose code it is part of."""
        sources = read_sources(kernel_tree())
        users, size = {self.file}, 0
        while len(users) > size:
            size = len(users)
            included = [f'#include "{name}"'.encode() for name in users]
            users |= {name for name, text in sources.items() if any(i in text for i in included)}
        found = {(p.parent.name, p.stem) for p in users if p.suffix == ".cpp" and len(p.parts) == 3}
        return sorted((pattern, name.replace("radial", "direct")) for pattern, name in found)


def mutate(stack):
    """The kernels' sources with this stack's mutants in them, and the mutants."""
    runtime, sources, mutants = stack.runtime, read_sources(kernel_tree()), []
    # Only the branch that this library takes is kept.
    teams = r"\1" if stack.implementation == "Sandia OpenSHMEM" else r"\2"
    flush = r"\2" if stack.implementation == "Open MPI" else r"\1"
    for file in sorted(sources):
        if file.parts[0] == runtime and file.name not in UNTOUCHED:
            text = WITH_TEAMS.sub(teams, EACH_OR_ALL.sub(flush, sources[file].decode()))
            sources[file] = _mutate_file(file, text, mutants).encode()
    main = Path(runtime, "runtime.cpp")
    sources[main] = SWITCH.encode() + sources[main]
    return sources, mutants


def _mutate_file(file, text, mutants):
    text = re.sub(r"//.*", "", text)
    places = {}
    for rules, cast in ((RULES, "void"), (VALUE_RULES, "")):
        for how, pattern, replacement in rules:
            for found in re.finditer(pattern, text):
                if not (cast and text[: found.start()].rstrip().endswith("=")):
                    change = how, found.expand(replacement), cast
                    places.setdefault(found.span(), []).append(change)
    seen, parts, done = Counter(), [], 0
    for (start, end), changes in sorted(places.items()):
        assert start >= done, (file, text[start:end])
        code = text[start:end]
        call = "wait" if code.endswith(".wait()") else re.findall(r"[\w:]+(?=\(|$)", code)[0]
        seen[call] += 1
        for how, changed, cast in changes:
            mutants.append(Mutant(len(mutants), file, f"{file}: {call} {seen[call]} {how}"))
            code = f"(mutant({mutants[-1].number}) ? {cast}({changed}) : {cast}({code}))"
        parts += [text[done:start], code]
        done = end
    return "".join(parts) + text[done:]
