"""Every variant on every usable stack, on real ranks, with shapes that do not divide evenly."""

import warnings
from collections import defaultdict
from dataclasses import replace
from itertools import product

import pytest

from corpora import WHOLE
from pgasbench.base.errors import Refused
from pgasbench.launch.launch import Launch
from pgasbench.launch.watch import carry_out
from pgasbench.results.records import Layout
from pgasbench.study.cases import Case
from pgasbench.study.study import Study

RANKS = (1, 2, 3, 4, 6, 8)

PROBLEMS = {
    "fft": ["arrays=4:shape=5x6x7", "arrays=1:shape=2x3x4"],
    "latency": [""],
    "rate": ["size=8:window=5", "size=1001:window=3"],
    "halo": ["local=4x4x4x4", "lattice=6x2x4x12:fields=1", "lattice=2x2x6x4:work=0"],
    "shift": [
        "particles=400",
        "particles=201:drift=0.3:layout=soa",
        "particles=60:near=0.4:far=0.2:layout=split",
        "particles=60:near=0.4:far=0.2:layout=padded",
    ],
    "stencil": [
        "local=5x4x3:shape=box:element=3:fields=2",
        "local=7:depth=7:element=1:reductions=2",
        "local=3x2x4x2:depth=2:work=5:reductions=1",
    ],
    "updates": ["updates=40:table=7", "updates=1:table=1"],
    "transpose": ["grid=7x5x11", "grid=2x3x2:fields=2:fft=on", "grid=9x10x13:skew=0.5"],
}

# By rank count. An odd extent gives neighbouring ranks opposite checkerboards.
SHARES = {2: "2x2x2x9", 3: "2x4x6x8", 4: "3x2x1x8", 6: "1x2x2x2", 8: "2x2x5x3"}

# Values for a variant's own parameters. Every value of a choice is added to these.
TUNINGS = {
    "block": ["0", "48"],
    "chunk": ["7"],
    "chunks": ["1"],
    "buffers": ["2"],
    "buffer": ["3"],
    "size": ["1001"],
}

# What a stack may lack without being at fault.
LACKS = ("built without FFTW", "gives no pointer", "a stride that is a power of two")


def tunings(variant):
    """Every combination of the values that are tried for a variant's own parameters."""
    texts = [""]
    for parameter in variant.parameters:
        if values := parameter.choices or TUNINGS.get(parameter.name):
            if parameter.default != "0":  # where 0 is no valid value
                values = [value for value in values if value != "0"]
            texts = [f"{text}:{parameter.name}={value}" for text in texts for value in values]
    return texts


def matrix(planner, ranks):
    """Up to 2 ranks, every problem. Beyond, where ranks share cores, variants take them in turn."""
    texts = []
    for pattern in planner.patterns:
        if pattern.name in ("rate", "latency") and ranks % 2:
            continue  # it pairs its ranks
        first, *others = PROBLEMS[pattern.name]
        for number, variant in enumerate(pattern.variants):
            name, tuned = f"{pattern.name}/{variant.name}", tunings(variant)
            chosen = others
            if ranks > 2 and others:
                chosen = [others[(number + RANKS.index(ranks)) % len(others)]]
            if name in ("shift/atomic", "shift/multi-stage") and ranks > 1:
                shells = 3 if ranks % 3 == 0 else 2
                chosen = [*chosen, f"particles=150:near=0.4:far=0.3:radial={shells}"]
            if pattern.name == "halo" and ranks > 1:
                chosen = [*chosen, f"local={SHARES[ranks]}:split=all"]
            if pattern.name == "stencil" and ranks == 2:
                chosen = [*chosen, "local=4x3:shape=box:split=all"]
            if pattern.name == "halo" and ranks == 2:
                chosen = [*chosen, "local=4x4x4x4:reductions=2"]
            # Each takes one of the two counts: in a sample, and in stencil, whose files are halo's.
            if (pattern.name == "stencil" or not WHOLE) and ranks > 4 and (number + ranks // 2) % 2:
                continue
            tried = ["", *tuned] if ranks <= 4 else [""]
            texts += [f"{name}{first and ':'}{first}{tuning}" for tuning in tried]
            texts += [f"{name}:{problem}{tuned[-1]}" for problem in chosen]
    cases = planner.resolve([(Layout(ranks), text) for text in texts])
    assert [case for case in cases if not isinstance(case, Case)] == []
    return list({case.case: case for case in cases}.values())


def check_matrix(usable, ranks, planner):
    """Returns the right samples, and those of cases that the stack lacks the means for."""
    cases = [case for case in matrix(planner, ranks) if usable.stack.runtime in case.runtimes]
    samples = []
    study = Study(check_only=True, timeout=60, seed=7)
    outcome = carry_out(Launch(usable.stack, usable.binary, cases, study), samples.append)

    assert len(samples) == len(cases)
    lacking = [
        s for s in samples if s.status == "unsupported" and any(x in s.reason for x in LACKS)
    ]
    samples = [s for s in samples if s not in lacking]
    assert [
        (s.variant, s.parameters, s.status, s.reason) for s in samples if s.status != "ok"
    ] == []
    assert outcome.warning == ""
    assert outcome.header["ranks"] == ranks
    assert all(int(sample.digest, 16) != 0 for sample in samples)
    assert disagreements(samples) == {}
    return samples, lacking


def disagreements(samples):
    """For each problem with several digests, who gave each."""
    digests = defaultdict(dict)
    for sample in samples:
        who = sample.stack, sample.variant, sample.ranks
        digests[sample.problem].setdefault(sample.digest, who)
    return {problem: found for problem, found in digests.items() if len(found) > 1}


@pytest.fixture
def checked(stacks, planner, once):
    def checked(name, ranks):
        return once(f"matrix-{name}-{ranks}", lambda: check_matrix(stacks[name], ranks, planner))

    return checked


@pytest.mark.parametrize(
    "ranks", [pytest.param(n, marks=pytest.mark.alone if n == 2 or WHOLE else ()) for n in RANKS]
)
def test_every_variant_is_right(usable, ranks, checked):
    right, lacking = checked(usable.stack.name, ranks)
    assert {sample.ranks for sample in right} == {ranks}
    if ranks == 2 and lacking:
        reasons = "; ".join(sorted({sample.reason for sample in lacking}))
        warnings.warn(f"{usable.stack.name} left {len(lacking)} cases out: {reasons}", stacklevel=1)


@pytest.mark.alone
@pytest.mark.per_stack
def test_all_stacks_and_rank_counts_give_the_same_digests(stacks, checked):
    samples = [sample for name in stacks for ranks in RANKS for sample in checked(name, ranks)[0]]
    assert {(sample.stack, sample.ranks) for sample in samples} == set(product(stacks, RANKS))
    assert disagreements(samples) == {}


@pytest.mark.alone
@pytest.mark.per_stack
@pytest.mark.parametrize("ranks", [2, 3])
def test_without_shared_windows_variants_fall_back_or_say_so(ranks, stacks, planner, checked):
    if "openmpi" not in stacks:
        pytest.skip("openmpi is not installed")
    stack = stacks["openmpi"].stack
    environment = stack.environment | {"OMPI_MCA_osc": "ucx"}
    usable = replace(stacks["openmpi"], stack=stack.model_copy(update={"environment": environment}))
    right, lacking = check_matrix(usable, ranks, planner)
    assert disagreements([*right, *checked("openmpi", ranks)[0]]) == {}
    assert {sample.pattern for sample in lacking} <= {"fft"}
    marked = {s.variant for s in right if "no shared windows" in s.marks and s.pattern != "fft"}
    assert marked == ({"direct"} if stack.version.startswith("4.") else set())


def test_a_shift_in_sections_ends_like_one_in_a_single_pass(usable, planner):
    problem = "particles=22001:near=0.4:far=0.2:drift=0.3:layout=split"
    cases = planner.resolve([(Layout(3), f"shift/{way}:{problem}") for way in ("direct", "atomic")])
    assert cases[0].messages == 3 * 2 * 3  # ranks, peers and sections
    samples = []
    study = Study(check_only=True, timeout=60)
    carry_out(Launch(usable.stack, usable.binary, cases, study), samples.append)
    assert [(sample.status, sample.reason) for sample in samples] == [("ok", "")] * 2
    assert samples[0].digest == samples[1].digest


def test_the_matrix_holds_every_registered_variant(planner):
    covered = {(case.pattern, case.variant) for case in matrix(planner, 2) if case.runtimes}
    assert covered == {(p.name, v.name) for p in planner.patterns for v in p.variants}


@pytest.mark.parametrize("ranks", [2, 4, 6])
def test_with_every_axis_split_a_rank_sends_what_one_of_many_does(planner, ranks):
    large = planner.case(Layout(32768), "halo/flags:lattice=32x32x32x72")
    small = planner.case(Layout(ranks), f"halo/flags:local={large.local_shape}:split=all")
    plain = planner.case(Layout(ranks), f"halo/flags:local={large.local_shape}")
    assert small.step.messages_by_size == large.step.messages_by_size
    assert plain.messages < small.messages
    assert plain.problem != small.problem


@pytest.mark.parametrize(
    ("ranks", "local", "words"), [(1, "4x4x4x4", "2 or more"), (8, "3x3x3x2", "two even extents")]
)
def test_a_lattice_that_cannot_be_split_so_is_refused(planner, ranks, local, words):
    with pytest.raises(Refused, match=words):
        planner.case(Layout(ranks), f"halo/flags:local={local}:split=all")


def test_one_global_shape_is_one_problem_on_any_rank_count(planner):
    for text in ("halo/flags:lattice=6x2x4x12", "transpose/put:grid=7x5x11"):
        assert (
            len({case.problem for case in planner.resolve([(Layout(n), text) for n in RANKS])}) == 1
        )


@pytest.mark.parametrize("name", ["mpich", "openmpi"])
@pytest.mark.alone
@pytest.mark.per_stack
def test_long_transfers_are_complete_behind_slow_targets(name, stacks, planner):
    """They queue up at their origin, where some libraries' flushes overlook them."""
    if name not in stacks:
        pytest.skip(f"{name} is not installed")
    cases = planner.resolve(
        [(Layout(8), f"transpose/{way}:grid=128x128x64") for way in ("get", "put")]
    )
    usable, samples = stacks[name], []
    for seed in range(4):
        study = Study(check_only=True, timeout=60, seed=seed)
        carry_out(Launch(usable.stack, usable.binary, cases, study), samples.append)
    assert [(sample.status, sample.reason) for sample in samples] == [("ok", "")] * 8
