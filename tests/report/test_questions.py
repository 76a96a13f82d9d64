"""Each question gets the verdict that its interval supports, and a reason that the run supports."""

import json
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pgasbench.analysis.outcomes import gather
from pgasbench.analysis.phases import MEANINGS
from pgasbench.analysis.primitives import PRIMITIVES, beside
from pgasbench.analysis.questions import CompareRuns, MoreLaunches, Topic, declarations
from pgasbench.analysis.ranking import compare
from pgasbench.analysis.reasons import BusyTarget, Cause
from pgasbench.analysis.recommendation import Lack, NoWinner, Support
from pgasbench.analysis.statistics import Estimate, launches_to_decide
from pgasbench.analysis.wording import TIMES
from pgasbench.base.errors import Refused
from pgasbench.cli import app
from pgasbench.launch.launch import Launch
from pgasbench.report.advice import advice_for
from pgasbench.report.commands import to_decide
from pgasbench.report.document import document
from pgasbench.report.openings import opening
from pgasbench.report.reasons import reason_text
from pgasbench.report.tables import choice_tables
from pgasbench.results.records import Layout
from pgasbench.results.store import Run
from pgasbench.running.evidence import missing_primitives
from pgasbench.stacks.stack import Stack
from pgasbench.study.study import Study
from synthetic import answers, contests, info, launches, run, write_run

US = 1e-6
RECORDED = Path(__file__).parents[2] / "results" / "quick"


def halo(variant, stack="mpich", count=6, phases=None, time=None, **changes):
    """Phases are in microseconds, and make up the step unless `time` says otherwise."""
    phases = {name: micros * US for name, micros in (phases or {}).items()}
    times = time if isinstance(time, list) else [time or sum(phases.values()) / US] * count
    fields = {"pattern": "halo", "parameters": {}, "phases": phases, "messages": 2} | changes
    return launches(variant, stack, [micros * US for micros in times], **fields)


def primitive(variant, microseconds, stack="mpich", **changes):
    fields = {"pattern": "latency", "parameters": {"busy": 0}} | changes
    return launches(variant, stack, [microseconds * US], **fields)


def setting_of(samples, primitives=()):
    (setting,) = answers(Run(Path("run"), info(), tuple(samples), (), tuple(primitives))).settings
    return setting


def asked(samples, primitives=()):
    return setting_of(samples, primitives).replies


def saving_of(samples, primitives=()):
    (reply,) = asked(samples, primitives)
    return reply.reason.saving


def name(outcome):
    return outcome.case.variant, outcome.case.stack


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
    assert [(*name(r.question.a), *name(r.question.b)) for r in found] == [
        ("flags", "sos", "barrier", "sos"),
        ("flags", "mpich", "two-sided", "mpich"),
        ("flags", "openmpi", "two-sided", "openmpi"),
        ("flags", "sos", "two-sided", "openmpi"),
        ("flags", "mpich", "flags", "openmpi"),
        ("flags", "sos", "flags", "openmpi"),
        ("flags", "sos", "flags", "mpich"),
        ("two-sided", "mpich", "two-sided", "openmpi"),
    ]
    assert [r.question.speedup.value for r in found] == pytest.approx(
        [2, 1.5, 0.5, 0.5, 1, 1, 1, 1 / 3]
    )
    assert all((r.reason is None) == (r.question.verdict == "equal") for r in found)
    assert [r.question.topic for r in found] == [Topic.DECLARED] * 4 + [Topic.ACROSS_STACKS] * 4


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
    (found,) = document(answers(run(samples)))["questions"]
    assert (found["ratio"], found["parameters"]) == (4, {"block": 0})
    assert found["tuning"]["b"]["order"] == "same"


@pytest.mark.parametrize("fault", [{"status": "crashed"}, {"marks": ["oversubscribed"]}])
def test_a_failed_or_crowded_side_answers_nothing(fault):
    assert asked(halo("flags", time=1, **fault) + halo("barrier", time=2)) == ()


def test_a_wide_gap_with_one_stray_launch_is_undecided_and_says_what_to_type():
    (found,) = asked(halo("flags", time=[648] * 5 + [20_000]) + halo("barrier", time=15_000))
    assert (found.question.verdict, found.reason) == ("undecided", None)
    assert found.follow_up == MoreLaunches(20)
    assert shlex.split(to_decide(found)) == [
        *("pgasbench", "run", "halo", "--variant", "flags", "--variant", "barrier"),
        *("--stack", "mpich", "--ranks", "2", "--launches", "20"),
    ]


def test_a_ratio_near_the_margin_needs_more_launches_than_a_clear_one():
    near, far = Estimate(1.025, (0.95, 1.1)), Estimate(1.3, (0.95, 1.7))
    assert 500 >= launches_to_decide(near, 20) > launches_to_decide(far, 20) >= 40


def test_one_stack_in_two_setups_is_decided_by_comparing_the_runs():
    old = Run(Path("old"), info(), tuple(halo("flags", time=[1, 2, 3] * 2)))
    renamed = halo("flags", "mpich #2", time=[2, 3, 4] * 2, renamed_from="mpich")
    new = Run(Path("new"), info(), tuple(renamed))
    ((reply,),) = (setting.replies for setting in answers(old, new).settings)
    assert reply.follow_up == CompareRuns()
    assert to_decide(reply) == "pgasbench compare old new"


NOISY_LEADER = (
    halo("flags", "sos", time=[1] * 5 + [11])
    + halo("barrier", "sos", time=2)
    + halo("flags", "mpich", time=9.8)
    + halo("two-sided", time=10)
)


def test_a_noisy_leader_yields_to_a_sure_one_and_each_runtime_gets_its_own():
    found = setting_of(NOISY_LEADER).recommendation
    assert (name(found.standing.outcome), found.support) == (("barrier", "sos"), Support.SPEEDUP)
    assert name(found.passed_over.outcome) == ("flags", "sos")
    assert {runtime: name(best.outcome) for runtime, best in found.by_runtime.items()} == {
        "mpi": ("two-sided", "mpich"),
        "shmem": ("barrier", "sos"),
    }


def test_every_output_shows_the_recommended_case_and_not_the_fastest():
    found = answers(run(NOISY_LEADER))
    (setting,) = found.settings
    said = opening(setting)
    assert said.choice == choice_tables(found, 1)[0].rows[0].choice == "barrier on sos"
    assert f"5.00{TIMES} as fast as two-sided on mpich" in said.support
    assert (
        f"flags on sos has a lower median, but its lead is undecided: 2.00{TIMES}" in said.support
    )
    assert said.runtimes["MPI"] == "two-sided on mpich, 10 µs, the baseline"
    assert document(found)["recommendations"][0]["variant"] == "barrier"


@pytest.mark.parametrize("time", [0.951, 1.051])
def test_the_opening_and_the_table_agree_on_what_is_equal(time):
    found = answers(run(halo("two-sided", time=1) + halo("flags", time=time)))
    (table,) = choice_tables(found, 1)
    (setting,) = found.settings
    is_equal = bool(setting.recommendation.equal)
    assert ("Equal to it" in opening(setting).support) == is_equal
    assert ("equal" in table.rows[0].close) == is_equal


@pytest.mark.parametrize(
    ("samples", "support"),
    [
        (halo("flags", time=1, count=2), Support.LOWEST_MEDIAN),
        (halo("flags", time=1), Support.NO_BASELINE),
        (halo("flags", time=0.99) + halo("two-sided", time=1), Support.IS_BASELINE),
    ],
)
def test_what_a_recommendation_rests_on(samples, support):
    assert setting_of(samples).recommendation.support is support


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({"marks": ["oversubscribed"]}, NoWinner(Lack.RANKABLE_TIMES, ("oversubscribed",))),
        ({"batches": []}, NoWinner(Lack.TIMES)),
        ({"status": "crashed"}, NoWinner(Lack.RIGHT_CASES)),
    ],
)
def test_why_there_is_no_winner(fault, expected):
    assert setting_of(halo("flags", time=1, **fault)).recommendation == expected


def test_the_marks_under_the_table_are_those_of_the_cases_in_it():
    found = answers(
        run(
            halo("flags", "sos", time=[1] * 5 + [11], marks=["loopback"])
            + halo("barrier", "oshmem", time=2)
            + halo("two-sided", time=10, marks=["loopback"])
        )
    )
    (row,) = choice_tables(found, 1)[0].rows
    assert (row.choice, row.marks, found.marks) == (
        "barrier on oshmem",
        ("baseline: loopback",),
        (),
    )


def test_a_case_that_is_clearly_beaten_is_never_recommended():
    old = Run(Path("old"), info(), (*halo("flags", "sos", time=2), *halo("two-sided", time=4)))
    new = Run(
        Path("new"),
        info(),
        (*halo("barrier", "sos", time=3), *halo("two-sided", "openmpi", time=30)),
    )
    (contest,) = compare(gather([old, new]))
    assert name(contest.recommended.outcome) == ("flags", "sos")


def test_the_choice_has_its_reason_and_a_ratio_far_from_the_medians_says_so():
    setting = setting_of(
        halo("barrier", phases={"sync": 1}, time=[1] * 5 + [3] * 4)
        + halo("two-sided", phases={"sync": 2}, time=[2] * 4 + [6] * 5)
    )
    found = setting.recommendation
    assert (found.standing.speedup.value, found.medians_ratio.value) == pytest.approx((2, 6))
    assert setting.reason.saving.fast is found.standing.outcome
    assert f"medians are 6.00{TIMES} apart" in opening(setting).support


def test_each_side_has_its_best_variables_and_only_one_that_matters_is_named():
    times = {("flags", 1): 2, ("flags", 2): 2.01, ("two-sided", 1): 9, ("two-sided", 2): 3}
    cases = [
        s for (variant, x), t in times.items() for s in halo(variant, time=t, parameters={"X": x})
    ]
    (reply,) = opening(setting_of(cases)).featured["one-sided against two-sided"]
    assert (reply.sides, reply.ratio[:4]) == ("flags vs two-sided X=2 on mpich", "1.50")


MIXED = halo("flags", phases={"pack": 10, "sync": 80, "transfer": 5}) + halo(
    "barrier", phases={"pack": 60, "sync": 10, "transfer": 50}
)


def test_the_gains_that_are_named_outweigh_the_losses():
    saving = saving_of(MIXED)
    times = [*saving.gains, saving.loss]
    assert [time.phase for time in times] == ["pack", "transfer", "sync"]
    assert [time.seconds / US for time in times] == pytest.approx([50, 45, 70])


def test_primitives_are_taken_from_launches_with_the_cases_core_latency():
    cases = [s.but(core_latency=2e-7) for s in SYNC]
    near = (
        primitive("barrier", 3, core_latency=5e-8) * 2
        + primitive("flag", 0.2, core_latency=5e-8) * 2
    )
    far = primitive("barrier", 12, core_latency=2e-7) + primitive("flag", 0.8, core_latency=2e-7)
    assert saving_of(cases, near + far).operations.slow.seconds == 12 * US


def test_an_odd_number_of_ranks_gets_the_primitives_of_two_but_not_their_barrier(planner):
    stack = Stack(name="mpich", runtime="mpi")
    launch = Launch(stack, Path(), [planner.case(Layout(3), "halo/flags")], Study(launches=6))
    timed = [s.but(ranks=3) for s in SYNC]
    launched = list(missing_primitives(Run(Path("run"), info(), tuple(timed)), [launch], planner))
    assert [(due.round, {c.ranks for c in due.cases}) for due in launched] == [
        (n, {2}) for n in range(3)
    ]
    stored = Run(
        Path("run"), info(), tuple(timed), (), (*primitive("barrier", 9), *primitive("flag", 1))
    )
    assert [sample.variant for sample in beside(gather([stored])[0])] == ["flag"]


SYNC = halo("flags", phases={"pack": 5, "sync": 3}) + halo(
    "barrier", phases={"pack": 8, "sync": 14}
)


def test_primitives_that_fit_are_the_cause():
    saving = saving_of(SYNC, primitive("barrier", 12) + primitive("flag", 0.8))
    assert (saving.cause, saving.phase) == (Cause.OPERATIONS, "sync")
    assert saving.operations.predicted == pytest.approx(11.6 * US)


@pytest.mark.parametrize(("barrier", "flag"), [(0.5, 0.8), (12, 30)], ids=["small", "reversed"])
def test_primitives_that_do_not_fit_are_not(barrier, flag):
    saving = saving_of(SYNC, primitive("barrier", barrier) + primitive("flag", flag))
    assert saving.cause is Cause.OPERATIONS_DO_NOT_FIT


@pytest.mark.parametrize(
    "other", [{"stack": "sos"}, {"ranks": 4}, {"core_latency": 1e-7}, {"marks": ["oversubscribed"]}]
)
def test_primitives_from_other_conditions_are_not_quoted(other):
    saving = saving_of(SYNC, primitive("barrier", 12, **other) + primitive("flag", 0.8))
    assert (saving.cause, saving.operations) == (Cause.NO_COMPARABLE_LATENCIES, None)


BUSY = primitive("fetch-add", 20_000, parameters={"busy": 20_000}, phases={"transfer": 0.01})


@pytest.mark.parametrize(("compute", "named"), [(100, True), (1, False)])
def test_a_waiting_target_is_named_only_where_it_computes(compute, named):
    (found,) = asked(
        halo("flags", phases={"transfer": 90, "compute": compute})
        + halo("two-sided", phases={"transfer": 10, "compute": compute}),
        BUSY,
    )
    assert (found.question.verdict, found.reason.saving.phase) == ("slower", "transfer")
    assert list(map(type, found.reason.saving.circumstances)) == ([BusyTarget] if named else [])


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
    assert (found.question.verdict, found.reason.saving.phase) == ("faster", None)
    assert found.reason.saving.cause is Cause.NO_CLEAR_PHASE


@pytest.mark.parametrize(
    ("samples", "primitives", "text"),
    [
        (
            SYNC,
            primitive("barrier", 12) + primitive("flag", 0.8),
            "14 µs a step, of which 11 µs in `sync`: "
            "a barrier costs 12 µs on mpich, and a flag 400 ns.",
        ),
        (
            SYNC,
            primitive("barrier", 0.5) + primitive("flag", 0.8),
            "14 µs a step, of which 11 µs in `sync`. The latencies of single operations do not "
            "explain that: a barrier costs 500 ns on mpich, and a flag 400 ns.",
        ),
        (
            SYNC,
            primitive("flag", 0.8),
            "14 µs a step, of which 11 µs in `sync`. "
            "The run does not show what makes `sync` shorter.",
        ),
        (
            MIXED,
            [],
            "25 µs a step. It loses 70 µs in `sync`, "
            "but gains 50 µs in `pack` and 45 µs in `transfer`.",
        ),
        (
            halo("flags", time=1) + halo("barrier", time=2, marks=["unoptimised"]),
            [],
            "1 µs a step, and this run does not explain why: it has no phases. "
            "It may matter that only barrier is marked: unoptimised.",
        ),
        (
            halo("flags", phases={"transfer": 1, "compute": 9}, transport="shm")
            + halo("barrier", phases={"transfer": 3, "compute": 9}, transport="tcp", messages=8),
            [],
            "2 µs a step, all of it in `transfer`. The transport of barrier was tcp, and that of "
            "flags shm. With flags, a rank sends 1 messages instead of 4.",
        ),
        (
            halo("flags", "sos", phases={"transfer": 1, "compute": 9})
            + halo("flags", phases={"transfer": 3, "compute": 9}),
            BUSY,
            "2 µs a step, all of it in `transfer`. On mpich, one-sided calls wait for their "
            "target, which is outside the library for 9 µs of a step.",
        ),
    ],
)
def test_a_reason_in_words(samples, primitives, text):
    (reply,) = asked(samples, primitives)
    assert reason_text(reply.reason).partition(" saves ")[2] == text


def test_a_cases_phases_add_up_though_their_medians_do_not():
    splits = [(1, 1), (9, 1), (1, 9)] * 2
    samples = [
        halo("flags", count=1, phases={"pack": pack, "sync": sync}, round=turn)[0]
        for turn, (pack, sync) in enumerate(splits)
    ]
    (outcome,) = gather([Run(Path("run"), info(), tuple(samples))])
    assert sum(time.value for time in outcome.phases.values()) == pytest.approx(10 * US)
    assert all(x.interval[0] <= x.value < x.interval[1] for x in outcome.phases.values())


def test_the_floor_is_set_against_communication_alone():
    (contest,) = contests(halo("flags", phases={"compute": 94, "pack": 2, "sync": 4}, floor=2 * US))
    assert contest.example.times_floor.value == pytest.approx(3)


def test_a_stored_run_answers_its_papers_questions(tmp_path):
    done = CliRunner().invoke(app, ["report", str(RECORDED), "--out", str(tmp_path), "--json"])
    found = json.loads(done.stdout)["questions"]
    topics = {question["topic"] for question in found}
    assert {"flags against barrier", "atomic against lock", "flags across stacks"} <= topics
    for question in found:
        assert question["interval"][0] <= question["ratio"] <= question["interval"][1]
        assert bool(question["why"]) == (question["verdict"] in ("faster", "slower"))
        assert bool(question["decide"]) == (question["verdict"] == "undecided")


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
    assert {variant.name for variant in planner.pattern("latency").variants} == set(PRIMITIVES)
    for pattern in (p for p in planner.patterns if p.ranked):
        declared, variants = declarations(pattern.name), {v.name: v for v in pattern.variants}
        assert declared.questions
        for side in filter(None, (x for q in declared.questions for x in (q.a, q.b))):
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
    assert "application" not in document(answers(run(samples)))["questions"][0]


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
    (pattern,) = answers(run(samples)).patterns
    (said,) = map(str, advice_for(pattern).question_changes)
    assert said.startswith(f"On mpich, flags against barrier goes from 2.00{TIMES} ")
    assert f" at reductions=0 to 1.25{TIMES} " in said
    assert said.endswith(" at reductions=2.")
