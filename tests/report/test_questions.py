"""Each question gets the verdict that its interval supports, and a reason that the run supports."""

import json
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pgasbench.analysis.outcomes import gather
from pgasbench.analysis.phases import MEANINGS
from pgasbench.analysis.primitives import PRIMITIVES, beside
from pgasbench.analysis.questions import declarations
from pgasbench.analysis.ranking import compare
from pgasbench.analysis.statistics import Estimate, launches_to_decide
from pgasbench.analysis.wording import TIMES
from pgasbench.base.errors import Refused
from pgasbench.cli import app
from pgasbench.launch.launch import Launch
from pgasbench.report import findings
from pgasbench.report.advice import advise
from pgasbench.report.answers import document, opening
from pgasbench.results.records import Layout
from pgasbench.results.store import Run
from pgasbench.running.evidence import owed
from pgasbench.stacks.stack import Stack
from pgasbench.study.study import Study
from synthetic import contests, info, launches, write_run

US = 1e-6
RECORDED = Path(__file__).parents[2] / "results" / "quick"


def halo(variant, stack="mpich", count=6, phases=None, time=None, **changes):
    """Phases are in microseconds, and make up the step unless `time` says otherwise."""
    phases = {name: each * US for name, each in (phases or {}).items()}
    times = time if isinstance(time, list) else [time or sum(phases.values()) / US] * count
    fields = {"pattern": "halo", "parameters": {}, "phases": phases, "messages": 2} | changes
    return launches(variant, stack, [each * US for each in times], **fields)


def primitive(variant, microseconds, stack="mpich", **changes):
    fields = {"pattern": "latency", "parameters": {"busy": 0}} | changes
    return launches(variant, stack, [microseconds * US], **fields)


def asked(samples, primitives=()):
    run = Run(Path("run"), info(), tuple(samples), (), tuple(primitives))
    return document(compare(gather([run])))["questions"]


def sides(questions):
    return [(*each["a"].values(), *each["b"].values()) for each in questions]


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [
        ((1.02, 1.2), "faster"),
        ((0.5, 0.99), "slower"),
        ((0.96, 1.04), "equal"),
        ((1.01, 1.04), "equal"),
        ((0.99, 1.06), "undecided"),
        ((0.9, 30), "undecided"),
        (None, "undecided"),
    ],
)
def test_verdicts(interval, verdict):
    assert Estimate(1.03, interval).verdict() == verdict


def test_each_stack_answers_for_itself_and_meets_every_other():
    found = asked(
        [
            *(s for x in ("mpich", "openmpi", "sos") for s in halo("flags", x, time=2)),
            *halo("barrier", "sos", time=4),
            *halo("two-sided", "mpich", time=3),
            *halo("two-sided", "openmpi", time=1),
        ]
    )
    assert sides(found) == [
        ("flags", "sos", "barrier", "sos"),
        ("flags", "mpich", "two-sided", "mpich"),
        ("flags", "openmpi", "two-sided", "openmpi"),
        ("flags", "sos", "two-sided", "openmpi"),
        ("flags", "mpich", "flags", "openmpi"),
        ("flags", "sos", "flags", "openmpi"),
        ("flags", "sos", "flags", "mpich"),
        ("two-sided", "mpich", "two-sided", "openmpi"),
    ]
    assert [each["ratio"] for each in found] == pytest.approx([2, 1.5, 0.5, 0.5, 1, 1, 1, 1 / 3])
    assert all((each["why"] is None) == (each["verdict"] == "equal") for each in found)


def test_two_orders_are_compared_at_the_same_block():
    samples = [
        sample
        for order, block, time in [("rotated", 0, 1), ("same", 0, 4), ("same", 64, 2)]
        for sample in launches(
            "get",
            "sos",
            [time] * 6,
            pattern="transpose",
            parameters={"order": order, "block": block},
        )
    ]
    (found,) = asked(samples)
    assert (found["ratio"], found["parameters"]) == (4, {"block": 0})
    assert found["tuning"]["b"]["order"] == "same"


@pytest.mark.parametrize("fault", [{"status": "crashed"}, {"marks": ["oversubscribed"]}])
def test_a_failed_or_crowded_side_answers_nothing(fault):
    assert asked(halo("flags", time=1, **fault) + halo("barrier", time=2)) == []


def test_a_wide_gap_with_one_stray_launch_is_undecided_and_says_what_to_type():
    (found,) = asked(halo("flags", time=[648] * 5 + [20_000]) + halo("barrier", time=15_000))
    assert (found["verdict"], found["why"]) == ("undecided", None)
    assert shlex.split(found["decide"]) == [
        *("pgasbench", "run", "halo", "--variant", "flags", "--variant", "barrier"),
        *("--stack", "mpich", "--ranks", "2", "--launches", "20"),
    ]


def test_a_ratio_near_the_margin_needs_more_launches_than_a_clear_one():
    near, far = Estimate(1.025, (0.95, 1.1)), Estimate(1.3, (0.95, 1.7))
    assert 500 >= launches_to_decide(near, 20) > launches_to_decide(far, 20) >= 40


def test_a_noisy_leader_yields_to_a_sure_one_and_each_runtime_gets_its_own():
    (contest,) = contests(
        halo("flags", "sos", time=[1] * 5 + [11])
        + halo("barrier", "sos", time=2)
        + halo("flags", "mpich", time=9.8)
        + halo("two-sided", time=10)
    )
    said = opening(contest)
    assert said.choice == "barrier on sos"
    assert f"5.00{TIMES} as fast as two-sided on mpich" in said.reason
    assert "flags on sos has a lower median, but its lead is undecided" in said.reason
    assert [each.split(",")[0] for each in said.runtimes.values()] == [
        *("two-sided on mpich", "barrier on sos")
    ]


def test_the_marks_under_the_table_are_those_of_the_cases_in_it():
    found = contests(
        halo("flags", "sos", time=[1] * 5 + [11], marks=["loopback"])
        + halo("barrier", "oshmem", time=2)
        + halo("two-sided", time=10, marks=["loopback"])
    )
    said_once = findings.headline_marks(found)
    (row,) = findings.answers(found, said_once)
    assert (row.fastest, row.marks, said_once) == ("barrier on oshmem", ("baseline: loopback",), [])


def test_a_case_that_is_clearly_beaten_is_never_recommended():
    old = Run(Path("old"), info(), (*halo("flags", "sos", time=2), *halo("two-sided", time=4)))
    new = Run(
        Path("new"),
        info(),
        (*halo("barrier", "sos", time=3), *halo("two-sided", "openmpi", time=30)),
    )
    (contest,) = compare(gather([old, new]))
    assert opening(contest).choice == "flags on sos"


def test_the_choice_has_its_reason_and_a_ratio_far_from_the_medians_says_so():
    (contest,) = contests(
        halo("barrier", phases={"sync": 1}, time=[1] * 5 + [3] * 4)
        + halo("two-sided", phases={"sync": 2}, time=[2] * 4 + [6] * 5)
    )
    said = opening(contest)
    assert f"2.00{TIMES} as fast" in said.reason and f"medians are 6.00{TIMES} apart" in said.reason
    assert said.why.startswith("barrier saves")


def test_each_side_has_its_best_variables_and_only_one_that_matters_is_named():
    times = {("flags", 1): 2, ("flags", 2): 2.01, ("two-sided", 1): 9, ("two-sided", 2): 3}
    cases = [s for (name, x), t in times.items() for s in halo(name, time=t, parameters={"X": x})]
    (reply,) = opening(*contests(cases)).featured["one-sided against two-sided"]
    assert (reply.sides, reply.ratio[:4]) == ("flags vs two-sided X=2 on mpich", "1.50")


def test_the_gains_that_are_named_outweigh_the_losses():
    (found,) = asked(
        halo("flags", phases={"pack": 10, "sync": 80, "transfer": 5})
        + halo("barrier", phases={"pack": 60, "sync": 10, "transfer": 50})
    )
    assert (
        "loses 70 µs in `sync`, but gains 50 µs in `pack` and 45 µs in `transfer`"
        in found["why"]["text"]
    )


def test_primitives_are_taken_from_launches_with_the_cases_core_latency():
    cases = [each.but(core_latency=2e-7) for each in SYNC]
    near = (
        primitive("barrier", 3, core_latency=5e-8) * 2
        + primitive("flag", 0.2, core_latency=5e-8) * 2
    )
    far = primitive("barrier", 12, core_latency=2e-7) + primitive("flag", 0.8, core_latency=2e-7)
    assert "a barrier costs 12 µs" in asked(cases, near + far)[0]["why"]["text"]


def test_an_odd_number_of_ranks_gets_the_primitives_of_two_but_not_their_barrier(planner):
    stack = Stack(name="mpich", runtime="mpi")
    launch = Launch(stack, Path(), [planner.case(Layout(3), "halo/flags")], Study(launches=6))
    timed = [each.but(ranks=3) for each in SYNC]
    launched = list(owed(Run(Path("run"), info(), tuple(timed)), [launch], planner))
    assert [(each.round, {c.ranks for c in each.cases}) for each in launched] == [
        (n, {2}) for n in range(3)
    ]
    run = Run(
        Path("run"), info(), tuple(timed), (), (*primitive("barrier", 9), *primitive("flag", 1))
    )
    assert [each.variant for each in beside(gather([run])[0])] == ["flag"]


SYNC = halo("flags", phases={"pack": 5, "sync": 3}) + halo(
    "barrier", phases={"pack": 8, "sync": 14}
)


def test_primitives_that_fit_are_the_cause():
    (found,) = asked(SYNC, primitive("barrier", 12) + primitive("flag", 0.8))
    assert found["why"] == {
        "phase": "sync",
        "text": "flags saves 14 µs a step, of which 11 µs in `sync`: "
        "a barrier costs 12 µs on mpich, and a flag 400 ns.",
    }


@pytest.mark.parametrize(("barrier", "flag"), [(0.5, 0.8), (12, 30)], ids=["small", "reversed"])
def test_primitives_that_do_not_fit_are_not(barrier, flag):
    (found,) = asked(SYNC, primitive("barrier", barrier) + primitive("flag", flag))
    assert "single operations do not explain that" in found["why"]["text"]


@pytest.mark.parametrize(
    "other", [{"stack": "sos"}, {"ranks": 4}, {"core_latency": 1e-7}, {"marks": ["oversubscribed"]}]
)
def test_primitives_from_other_conditions_are_not_quoted(other):
    (found,) = asked(SYNC, primitive("barrier", 12, **other) + primitive("flag", 0.8))
    assert found["why"]["text"].endswith("does not show what makes `sync` shorter.")


@pytest.mark.parametrize(("compute", "named"), [(100, True), (1, False)])
def test_a_waiting_target_is_named_only_where_it_computes(compute, named):
    busy = primitive("fetch-add", 20_000, parameters={"busy": 20_000}, phases={"transfer": 0.01})
    (found,) = asked(
        halo("flags", phases={"transfer": 90, "compute": compute})
        + halo("two-sided", phases={"transfer": 10, "compute": compute}),
        busy,
    )
    assert (found["verdict"], found["why"]["phase"]) == ("slower", "transfer")
    assert ("one-sided calls wait for their target" in found["why"]["text"]) == named


@pytest.mark.parametrize(
    "slower",
    [
        halo("barrier", phases={"pack": 5, "sync": 5}, time=30),
        halo("barrier", phases={"pack": 15, "sync": 15}, phase_scale=3),
        halo("barrier", phases={"pack": 5, "sync": 5, "other": 20}),
        halo("barrier", time=30),
    ],
    ids=["equal phases", "only scaled", "outside the phases", "no phases"],
)
def test_what_the_phases_do_not_show_is_not_explained(slower):
    (found,) = asked(halo("flags", phases={"pack": 5, "sync": 5}) + slower)
    assert (found["verdict"], found["why"]["phase"]) == ("faster", None)
    assert "does not explain why" in found["why"]["text"]


def test_a_cases_phases_add_up_though_their_medians_do_not():
    splits = [(1, 1), (9, 1), (1, 9)] * 2
    samples = [
        halo("flags", count=1, phases={"pack": pack, "sync": sync}, round=turn)[0]
        for turn, (pack, sync) in enumerate(splits)
    ]
    (outcome,) = gather([Run(Path("run"), info(), tuple(samples))])
    assert sum(each.value for each in outcome.phases.values()) == pytest.approx(10 * US)
    assert all(x.interval[0] <= x.value < x.interval[1] for x in outcome.phases.values())


def test_the_floor_is_set_against_communication_alone():
    (contest,) = contests(halo("flags", phases={"compute": 94, "pack": 2, "sync": 4}, floor=2 * US))
    assert contest.example.times_floor.value == pytest.approx(3)


def test_a_stored_run_answers_its_papers_questions(tmp_path):
    done = CliRunner().invoke(app, ["report", str(RECORDED), "--out", str(tmp_path), "--json"])
    found = json.loads(done.stdout)["questions"]
    topics = {each["topic"] for each in found}
    assert {"flags against barrier", "atomic against lock", "flags across stacks"} <= topics
    for each in found:
        assert each["interval"][0] <= each["ratio"] <= each["interval"][1]
        assert bool(each["why"]) == (each["verdict"] in ("faster", "slower"))
        assert bool(each["decide"]) == (each["verdict"] == "undecided")


def test_a_chosen_baseline_is_the_reference_where_a_pattern_has_it(tmp_path):
    rate = launches("put", "sos", [1] * 6) + launches("two-sided", "mpich", [3] * 6)
    cases = halo("flags", time=1) + halo("barrier", time=2) + halo("barrier", "sos", time=4)
    folder = str(write_run(tmp_path, cases + rate, study={"baseline": "barrier"}))

    def told(*options):
        return " ".join(CliRunner().invoke(app, ["report", folder, *options]).stdout.split())

    assert f"2.00{TIMES} as fast as barrier on mpich" in told()
    assert f"4.00{TIMES} as fast as barrier on sos" in told("--baseline", "Barrier@SOS")
    assert f"3.00{TIMES} as fast as two-sided on mpich" in told()
    for wrong, words in [("barier", "mean 'barrier'"), ("flags@sos", "mpich"), ("@sos", "VARIANT")]:
        error = CliRunner().invoke(app, ["report", folder, "--baseline", wrong]).exception
        assert isinstance(error, Refused) and words in str(error)


def test_the_declarations_name_what_the_kernels_have(planner):
    assert {each.name for each in planner.pattern("latency").variants} == set(PRIMITIVES)
    for pattern in (each for each in planner.patterns if each.ranked):
        declared, variants = declarations(pattern.name), {v.name: v for v in pattern.variants}
        assert declared.questions
        for side in filter(None, (x for each in declared.questions for x in (each.a, each.b))):
            name, *settings = side.split(":")
            choices = {f"{p.name}={c}" for p in variants[name].parameters for c in p.choices}
            assert choices.issuperset(settings)
        for name, phases in declared.primitives.items():
            assert name in variants
            assert set(phases) <= set(MEANINGS) and set(phases.values()) <= set(PRIMITIVES)


def test_a_share_turns_each_ratio_into_the_application_s(tmp_path):
    samples = [*halo("two-sided", time=[4, 4, 4, 4, 2, 8]), *halo("flags", time=2)]
    write_run(tmp_path / "run", samples, study={"share": 0.5})

    def report(*words):
        return CliRunner().invoke(app, ["report", str(tmp_path / "run"), *words])

    (question,) = json.loads(report("--json", "--share", "30%").stdout)["questions"]
    assert question["application"] == {
        "share": 0.3,
        "ratio": pytest.approx(1 / 0.85),
        "interval": pytest.approx([1, 1 / 0.775]),
    }
    said = " ".join(report().stdout.split())
    assert f"application 1.33{TIMES}" in said
    assert "spends 50% of its time" in said
    assert f"application 1.33{TIMES}" in (tmp_path / "run/report.html").read_text()
    assert "application" not in asked(samples)[0]


@pytest.mark.parametrize("share", ["30", "0", "100%", "-5%", "a third", ""])
def test_a_share_that_is_none_is_refused(share):
    refusal = CliRunner().invoke(app, ["report", str(RECORDED), "--share", share]).exception
    assert isinstance(refusal, Refused)
    assert "share" in str(refusal)
    assert "write it like" in str(refusal)


def test_the_report_says_what_a_global_sum_leaves_of_the_flags_gain():
    samples = [
        sample
        for count in (0, 2)
        for variant, time in (("barrier", 4), ("flags", 2))
        for sample in halo(variant, time=time + 3 * count, parameters={"reductions": count})
    ]
    (advice,) = advise(contests(samples))
    (said,) = map(str, advice.along)
    assert said.startswith(f"On mpich, flags against barrier goes from 2.00{TIMES} ")
    assert f" at reductions=0 to 1.25{TIMES} " in said
    assert said.endswith(" at reductions=2.")
