"""`verify` passes the shipped variants, and catches each that has lost a synchronization.

They run on the first stack of each runtime, and on every stack with PGASBENCH_ALL_STACKS=1.
"""

import os
import random
from pathlib import Path
from types import SimpleNamespace

import pytest
import tomli
from mutants import mutate

from corpora import WHOLE, sampled
from pgasbench.races.variants import tiny_cases, verify_on
from pgasbench.results.runtimes import RUNTIMES
from pgasbench.stacks.build import build_strict
from pgasbench.study.study import Group, Study
from runtime_stacks import ALL_STACKS

SEEDS = int(os.environ.get("PGASBENCH_SEEDS", "1"))
LISTED = tomli.loads(Path(__file__).with_name("survivors.toml").read_text())
ENTRIES = [entry for kind in LISTED.values() for entry in kind]


def survivors_on(usable):
    sharing = "sharing" if usable.stack.shared_memory else "apart"
    traits = {None, sharing, *usable.info.capabilities}
    return {name for entry in ENTRIES if entry.get("where") in traits for name in entry["mutants"]}


@pytest.fixture
def stack(usable, stacks):
    first = next(other for other in stacks.values() if other.stack.runtime == usable.stack.runtime)
    if not ALL_STACKS and usable is not first:
        pytest.skip("`make test-mutants` covers the further stacks of a runtime")
    return usable.stack


def test_every_listed_survivor_is_a_mutant():
    stacks = [SimpleNamespace(runtime=runtime, implementation="") for runtime in RUNTIMES]
    stacks.append(SimpleNamespace(runtime="shmem", implementation="Sandia OpenSHMEM"))
    listed = {name for entry in ENTRIES for name in entry["mutants"]}
    assert listed - {mutant.name for stack in stacks for mutant in mutate(stack)[1]} == set()


@pytest.mark.parametrize("seed", range(1, SEEDS + 1))
def test_the_shipped_variants_pass(stack, planner, seed):
    groups = [
        Group(pattern=p.name, variants=[v.name for v in p.variants]) for p in planner.patterns
    ]
    cases = tiny_cases(planner, groups, (3, 4) if WHOLE else (4,))
    verdicts = list(verify_on(stack, build_strict(stack), cases, Study(seed=seed)))
    assert {(v.pattern, v.variant) for v in verdicts} == {
        (case.pattern, case.variant) for case in cases if stack.runtime in case.runtimes
    }
    lacking = [v for v in verdicts if v.pattern == "fft" and v.status == "unsupported"]
    assert [v for v in verdicts if v.status != "ok" and v not in lacking] == []


def kind_of(mutant):
    return mutant.name.split()[-1]


def test_a_variant_that_lacks_a_synchronization_is_caught(stack, usable, planner, tmp_path):
    survivors = survivors_on(usable)
    sources, mutants = mutate(stack)
    for name, content in sources.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    binary = build_strict(stack, tmp_path)

    def verdicts(mutant):
        """Up to the first failure."""
        chosen, found = stack.with_variables({"PGASBENCH_MUTANT": str(mutant.number)}), []
        for pattern, variant in mutant.variants():
            cases = tiny_cases(planner, [Group(pattern=pattern, variants=[variant])])
            for verdict in verify_on(chosen, binary, cases, Study()):
                if verdict.status != "unsupported":
                    found.append(verdict)
                if verdict.status not in ("ok", "unsupported"):
                    return found
        return found

    wrong = [mutant for mutant in mutants if mutant.name not in survivors]
    if not WHOLE:
        # A header's mutant runs in each variant that includes it, and so takes longer.
        in_variants = {kind_of(m) for m in wrong if m.file.suffix == ".cpp"}
        quickest = [m for m in wrong if m.file.suffix == ".cpp" or kind_of(m) not in in_variants]
        wrong = sampled(quickest, kind_of)
    found = {mutant: verdicts(mutant) for mutant in wrong}
    ran = {mutant: results for mutant, results in found.items() if results}
    print(f"{stack.name}: {len(mutants)} mutants, {len(wrong)} wrong, {len(ran)} could run")
    assert {m.file.parent.name for m in found.keys() - ran.keys()} <= {"fft"}
    misjudged = [m.name for m, results in ran.items() if results[-1].status != "wrong"]
    assert all(r.findings[0].hint for own in ran.values() for r in own if r.status == "wrong")
    right = [mutant for mutant in mutants if WHOLE and mutant.name in survivors]
    misjudged += [(m.name, v.summary) for m in right for v in verdicts(m) if v.status != "ok"]
    assert not misjudged, "\n".join(map(str, misjudged))
    for mutant in random.Random(1).sample(list(ran), 20 if WHOLE else 2):
        assert verdicts(mutant) == ran[mutant]
