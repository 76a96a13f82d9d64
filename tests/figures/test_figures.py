"""The papers' figures: their studies at both scales, their verdicts, and their files."""

import csv
import json
from pathlib import Path

import pytest

import synthetic
from pgasbench.base.errors import Refused
from pgasbench.figures import catalog
from pgasbench.figures.claim_result import Blocked, ClaimStatus, Pooled, Ruling, Tally
from pgasbench.figures.data import computed, measured
from pgasbench.figures.evidence import MESSAGE_BYTES, Obstacle, ObstacleKind, counts_outside
from pgasbench.figures.files import write_figure
from pgasbench.figures.studies import find_figures, ladder
from pgasbench.results.records import Layout, Mark
from pgasbench.results.runtimes import RUNTIMES
from pgasbench.results.store import read_run
from pgasbench.running.loop import Observer
from pgasbench.running.studies import resume_study
from pgasbench.stacks.config import Site
from pgasbench.study.cases import plan_cases
from pgasbench.study.composition import compose

STORED = Path(__file__).parents[2] / "results" / "figures"
FIGURES = catalog.figures()
MEASURED = [name for name, figure in FIGURES.items() if not figure.is_computed]


def planned(planner, target, *assignments, **options):
    return plan_cases(
        compose([target], options, assignments, planner.patterns, find_figures), planner
    )


def stored(name):
    return measured(FIGURES[name], [read_run(STORED / FIGURES[name].spec.study)])


def rates(puts, stack="oshmem", size=32, **changes):
    """Two-sided MPI takes 2 seconds, where the paper measured: 6 pairs on 2 nodes."""
    place = {"ranks": 12, "nodes": 2, "parameters": {"size": size}, "bytes": 128 * size} | changes
    return [
        *synthetic.launches("two-sided", "mpich", [2.0] * len(puts), **place),
        *synthetic.launches("put", stack, puts, **place),
    ]


def verdict(name, *runs):
    return measured(FIGURES[name], list(map(synthetic.run, runs))).verdicts[0]


@pytest.mark.parametrize(
    ("samples", "status", "tally"),
    [
        (rates([1.0] * 6), ClaimStatus.HOLDS, Tally(1, 1, 0)),
        (rates([4.0] * 6), ClaimStatus.REVERSED, Tally(1, 0, 1)),
        (rates([1.0] * 5 + [3.0]), ClaimStatus.UNCLEAR, Tally(1, 0, 0)),
        (rates([1.0] * 6) + rates([4.0] * 6, size=8), ClaimStatus.UNCLEAR, Tally(2, 1, 1)),
        (rates([1.0] * 6) + rates([4.0] * 6, size=4096), ClaimStatus.HOLDS, Tally(1, 1, 0)),
        (rates([1.0] * 6) + rates([4.0] * 6, "mpich")[6:], ClaimStatus.HOLDS, Tally(1, 1, 0)),
        (rates([4.0] * 6, "mpich"), ClaimStatus.REVERSED, Tally(1, 0, 1)),
    ],
)
def test_a_claim_is_judged_on_the_points_that_it_covers(samples, status, tally):
    assert verdict("shan-4", samples).at_scale == Ruling(status, tally)


@pytest.mark.parametrize(
    ("samples", "kind", "outside"),
    [
        (rates([1.0] * 6, ranks=2), ObstacleKind.OUT_OF_SCOPE, {"ranks": 2}),
        (rates([1.0] * 6, nodes=1), ObstacleKind.OUT_OF_SCOPE, {"nodes": 1}),
        (rates([1.0] * 6, size=4096), ObstacleKind.OUT_OF_SCOPE, {MESSAGE_BYTES: 4096}),
        (rates([1.0] * 6, marks=[Mark.OVERSUBSCRIBED]), ObstacleKind.SHARED_CPUS, {}),
        (rates([1.0] * 6, marks=[Mark.COARSE_CLOCK]), ObstacleKind.COARSE_CLOCK, {}),
        (rates([1.0] * 5), ObstacleKind.TOO_FEW_LAUNCHES, {}),
        (rates([1.0] * 6)[:6], ObstacleKind.NO_SUBJECT, {}),
        (rates([1.0] * 6)[6:], ObstacleKind.NO_REFERENCE, {}),
    ],
)
def test_a_claim_is_not_judged_where_it_does_not_apply(samples, kind, outside):
    blocked = Blocked((Obstacle(kind, outside),))
    assert verdict("shan-4", samples).at_scale == Ruling(ClaimStatus.UNTESTABLE, blocked)


def test_beside_an_untestable_claim_stands_the_point_with_the_fewest_obstacles():
    small = {"ranks": 2, "nodes": 1, "marks": [Mark.OVERSUBSCRIBED]}
    result = verdict("shan-4", rates([0.5] * 6, **small) + rates([1.0] * 6, size=4096, **small))
    (evidence,) = result.evidence
    assert (evidence.point.stack, evidence.point.x, evidence.value.value) == ("oshmem", 32, 4)


def test_a_claim_may_compare_the_launches_of_two_jobs():
    def ruling(seconds, **few):
        many = rates([seconds] * 6, ranks=48, items=4 * 128)
        return verdict("shan-3", rates([1.0] * 6, **few), many).at_scale

    assert ruling(2.0).status is ClaimStatus.HOLDS
    assert ruling(8.0).status is ClaimStatus.REVERSED
    assert Obstacle(ObstacleKind.WRONG_REFERENCE_PLACE) in ruling(2.0, ranks=4).grounds.obstacles


def test_a_failed_case_is_named_and_not_drawn():
    wrong = synthetic.launches("put", "sos", [None], status="wrong", reason="slot 3 differs")
    data = measured(FIGURES["shan-4"], [synthetic.run(rates([1.0] * 6) + wrong)])
    assert data.failed
    assert "put on sos: wrong (slot 3 differs)." in data.caption
    assert {row.outcome.case.stack for row in data.rows} == {"mpich", "oshmem"}


def test_the_files_hold_the_points(tmp_path):
    run = synthetic.run(rates([0.5] * 6, stack="=$x^$"))
    pdf, png, points, *_ = write_figure(measured(FIGURES["shan-4"], [run]), tmp_path)
    assert pdf.read_bytes().startswith(b"%PDF")
    assert png.read_bytes().startswith(b"\x89PNG")
    rows = csv.DictReader(points.read_text().splitlines())
    assert [(row["series"], row["stack"], row["x"], row["y"]) for row in rows] == [
        ("MPI", "mpich", "32", "2048"),
        ("CAF", "'=$x^$", "32", "8192"),
    ]


@pytest.mark.parametrize("name", MEASURED)
def test_each_figure_has_a_stored_run_at_its_message_sizes_but_not_at_its_scale(name):
    data = stored(name)
    assert not data.failed
    assert all(row.y.value >= 0 for row in data.rows)
    assert data.verdicts
    assert data.unseen
    for result in data.verdicts:
        assert result.at_scale.status is ClaimStatus.UNTESTABLE
        assert result.evidence or any(point.outcome.rate for point in result.unpaired)
        assert result.claim.nodes_needed or isinstance(result.here.grounds, Pooled)


@pytest.mark.parametrize("name", ["tang-3", "tang-6", "tang-table-4", "fiedler-alltoall"])
def test_each_kind_is_drawn(name, tmp_path):
    (picture,) = write_figure(stored(name), tmp_path, [".png"])
    assert picture.stat().st_size > 10_000


def test_the_model_is_drawn_beside_the_scaling_and_tested_on_other_sizes():
    rows = [row for row in stored("tang-3").rows if row.series == "Two-sided"]
    assert [row.outcome.case.parameters["particles"] for row in rows] == [
        981_225,
        490_612,
        245_306,
        163_537,
    ]
    assert all(row.model > 0 for row in rows)
    assert {row.x for row in stored("tang-table-4").rows} == {1_969_812}


@pytest.mark.parametrize("study", sorted({f.spec.study for f in FIGURES.values()}))
def test_the_papers_scale_reaches_every_claim(planner, study):
    def counts(case):
        size = case.bytes / (case.messages or 1)
        return {"ranks": case.ranks, "nodes": case.nodes, MESSAGE_BYTES: size}

    figures = [figure for figure in FIGURES.values() if figure.spec.study == study]
    cases = planned(planner, figures[0].name, scale="paper")
    for figure in figures:
        for claim in figure.spec.claims:
            assert {claim.of, *claim.against} <= {s.name for s in figure.spec.series}
            assert any(
                not counts_outside(claim, counts(case))
                for case in cases
                if claim.where.items() <= case.parameters.items()
            )


def test_each_paper_names_a_runtime_that_exists():
    assert {paper.closest_runtime for paper in catalog.papers()} <= RUNTIMES.keys()


def test_the_default_grows_with_the_hosts(planner):
    assert ladder("doubling", 1, 2) == [Layout(1, 1), Layout(2, 1)]
    assert ladder("pairs", 1, 2) == [Layout(2, 1)]
    assert ladder("pairs", 5, 64) == [Layout(2, 2), Layout(12, 2), Layout(48, 2)]
    for name in MEASURED:
        cases = planned(planner, name, hosts="node[1-8]:24")
        paper_ppn = {
            "rate": 24,
            "fft-shared": 24,
            "shift-franklin": 4,
            "shift-strong": 1,
            "shift-weak": 1,
        }
        nodes = 2 if cases[0].pattern == "rate" else 8
        most = nodes, nodes * paper_ppn.get(FIGURES[name].spec.study, 16)
        assert max((case.nodes, case.ranks) for case in cases) == most


def test_given_counts_carry_the_parameters_that_follow_them(planner):
    cases = planned(planner, "tang-3", scale="paper", nodes="64,128", variants=["in-place"])
    found = [(c.ranks, c.parameters["particles"], c.parameters["radial"]) for c in cases]
    assert found == [(64, 15_699_600, 2), (128, 7_849_800, 4)]


@pytest.mark.parametrize(
    ("lattice", "ranks"),
    [("64x64x64x144", 1024), ("64x64x64x144", 32768), ("32x32x32x72", 32768), ("6x6x6x2", 432)],
)
def test_the_computed_messages_are_the_kernels(planner, lattice, ranks):
    (case,) = planned(planner, "shan-8", f"lattice={lattice}", ranks=ranks, ppn=1)
    counts = case.step.messages_by_size
    assert (min(counts), max(counts)) == (case.message_bytes.min, case.message_bytes.max)
    assert ranks * sum(counts.values()) == case.messages
    assert ranks * sum(size * count for size, count in counts.items()) == case.bytes


def test_the_smallest_messages_are_the_papers(planner):
    data = computed(FIGURES["shan-8"], planned(planner, "shan-8"))
    assert data.verdicts[0].at_scale.status is ClaimStatus.HOLDS
    assert {row.series: row.x for row in reversed(data.rows)} == {
        "1,024 cores": 27_648,
        "32,768 cores": 1_536,
    }


@pytest.mark.parametrize(
    ("targets", "options", "message"),
    [
        (["halo"], {"scale": "paper"}, "--scale is for figures"),
        (["shan-6"], {"scale": "papers"}, "Did you mean 'paper'"),
        (["shan-6", "halo"], {}, "Run them apart"),
        (["preissl-7"], {}, "Did you mean 'preissl-"),
    ],
)
def test_a_wrong_request_is_refused(planner, targets, options, message):
    with pytest.raises(Refused, match=message):
        compose(targets, options, (), planner.patterns, find_figures)


def test_a_run_without_the_figures_cases_is_refused():
    with pytest.raises(Refused, match="no timed case for shan-6"):
        verdict("shan-6", rates([1.0] * 6))


def test_the_list_names_what_is_left_out(pgasbench):
    listed = json.loads(pgasbench("figure", "--list", "--json").stdout)
    assert len(listed["figures"]) == 21
    assert all(claim["cited"] for figure in listed["figures"] for claim in figure["claims"])
    assert "Table V" in {entry["cited"] for entry in listed["omitted"] if entry["reason"]}


def test_the_drop_in_serves_its_own_bar_and_its_run_is_resumed(
    pgasbench, planner, stacks, tmp_path
):
    name = next(name for name, usable in stacks.items() if usable.stack.runtime == "mpi")
    request = ["fiedler-alltoall", "--stack", name, "--ranks", 2, "--launches", 1]
    done = pgasbench("figure", *request, "--out", "run")
    assert done.returncode == 0, done.stderr
    rows = csv.DictReader((tmp_path / "run/figures/fiedler-alltoall.csv").read_text().splitlines())
    assert [(row["series"], row["stack"]) for row in rows] == [
        ("MPI", name),
        ("CAF", name),
        ("compi_alltoall", f"{name}+dropin"),
    ]
    logs = {"dropin" in path.name: path.read_text() for path in tmp_path.glob("run/logs/*")}
    assert "served" in logs[True]
    assert "served" not in logs[False]

    samples = tmp_path / "run" / "samples.jsonl"
    whole = samples.read_text().splitlines(keepends=True)
    samples.write_text("".join(line for line in whole if "+dropin" not in line))
    resume_study(samples.parent, planner, Observer(), Site())
    *earlier, added = read_run(samples.parent).samples
    assert (len(earlier), added.stack, added.status) == (len(whole) - 1, f"{name}+dropin", "ok")
    assert "served" in (samples.parent / added.log).read_text()
