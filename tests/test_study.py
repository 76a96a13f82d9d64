"""From what the user types to cases."""

import pytest

from pgasbench import sweeps
from pgasbench.cases import plan_cases, require_room
from pgasbench.errors import Refused
from pgasbench.study import Study, compose, suites


@pytest.fixture
def plan(planner):
    def plan(*targets, assign=(), **options):
        study = compose([str(target) for target in targets], options, assign, planner.patterns)
        return plan_cases(study, planner)

    return plan


@pytest.mark.parametrize(
    ("sweep", "kind", "values"),
    [
        ("8, 64,8", "bytes", ["8", "64"]),
        ("1k..4 KiB", "bytes", ["1024", "2048", "4096"]),
        ("1k..4k", "count", ["1000", "2000", "4000"]),
        ([3, "5..21"], "count", ["3", "5", "10", "20"]),
        (0.5, "real", ["0.5"]),
    ],
)
def test_sweeps(sweep, kind, values):
    assert sweeps.expand(sweeps.split(sweep), kind) == values


def test_spellings_of_one_value_are_one_case(plan):
    (case,) = plan("rate", variants=["put"], assign=["SIZE=4096,4k,4 KiB"])
    assert case.parameters["size"] == 4096


def test_a_variant_gets_only_its_own_parameters(plan):
    cases = plan("transpose", variants=["put,alltoallv"], assign=["order=same,random"])
    assert sorted((case.variant, case.parameters.get("order")) for case in cases) == [
        ("alltoallv", None),
        ("put", "random"),
        ("put", "same"),
    ]


def test_options_override_a_suite(plan):
    cases = plan("quick", variants=["atomic"], ranks="3,5", assign=["particles=100"])
    assert [(case.ranks, case.parameters["particles"]) for case in cases] == [(3, 100), (5, 100)]


@pytest.mark.parametrize("suite", suites())
def test_a_suite_holds_the_four_patterns(plan, suite):
    assert {case.pattern for case in plan(suite)} >= {"rate", "halo", "shift", "transpose"}


def test_a_stored_study_gives_the_same_cases(planner):
    study = compose(["quick"], {"seed": 5}, ["size=8..32"], planner.patterns)
    assert Study.model_validate(study.model_dump(mode="json")) == study


@pytest.mark.parametrize("ranks", ["4", "[4]", '"4"', '"4,4"'])
def test_a_study_file_as_people_type_it(plan, tmp_path, ranks):
    lines = [
        "\ufeff# mine",
        f"ranks = {ranks}",
        "",
        "[[cases]]",
        'pattern = "halo"',
        'set.local = "4X4X4X4"',
    ]
    (tmp_path / "my study.toml").write_bytes("\r\n".join(lines).encode())
    assert plan(tmp_path / "my study.toml") == plan("halo", ranks=4, assign=["local=4x4x4x4"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('rank = 2\n[[cases]]\npattern = "halo"', "Did you mean 'ranks'"),
        ('[[cases]]\npatern = "halo"', "Did you mean 'pattern'"),
        ('[[cases]]\npattern = "hallo"', "Did you mean 'halo'"),
        ('[[cases]]\npattern = "halo"\nset.locl = "4x4x4x4"', "Did you mean 'local'"),
        ('[[cases]]\npattern = "halo"\nranks = 0', "cases #1 ranks"),
        ('[[cases]]\npattern = "halo"\nset.work = []', "cases #1 set work"),
        ("ranks = 2", "lists no case"),
        ("ranks = = 2", "line 1"),
        pytest.param("#" * 2**21, "larger than 1 MiB", id="huge"),
    ],
)
def test_a_bad_study_file_is_refused(plan, tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(Refused, match=message):
        plan(tmp_path / "bad.toml")


@pytest.mark.parametrize(
    ("assign", "message"),
    [
        (["size"], "has no value"),
        (["size="], "empty value"),
        (["size=8:window=1"], "colon"),
        (["size=8\n2 halo/flags"], "control character"),
        (["size=64..8"], "backwards"),
        (["size=0..8"], "positive"),
        (["size=8", "size=16"], "twice"),
        (["sise=8"], "Did you mean 'size'"),
        ([f"{name}={','.join(map(str, range(1, 400)))}" for name in ("size", "window")], "100,000"),
    ],
)
def test_a_bad_assignment_is_refused(plan, assign, message):
    with pytest.raises(Refused, match=message):
        plan("rate", assign=assign)


def test_studies_that_disagree_need_an_option(plan, tmp_path):
    (tmp_path / "mine.toml").write_text('timeout = 5\n[[cases]]\npattern = "halo"')
    with pytest.raises(Refused, match="different values for timeout"):
        plan("papers", tmp_path / "mine.toml")
    assert plan("papers", tmp_path / "mine.toml", timeout=9)


def test_memory_is_judged_over_all_ranks(plan):
    cases = plan("shift", ranks=4, variants=["lock"])
    require_room(cases, None, 8 * cases[0].memory_bytes)
    with pytest.raises(Refused, match="GB of memory"):
        require_room(cases, None, 3 * cases[0].memory_bytes)
