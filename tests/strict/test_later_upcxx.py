"""The layer on UPC++ 2022.3. An older install stands in, through an edited copy of its headers."""

import re
import shutil
from pathlib import Path

import pytest

from pgasbench.base.errors import Refused
from pgasbench.races.building import built
from pgasbench.races.programs import Trial, try_program
from pgasbench.stacks.compiling import DoesNotCompile
from runtime_stacks import stacks_to_try

PROGRAM = Path(__file__).with_name("later_upcxx.cpp")
RELEASE = 20220300
STACKS = [
    pytest.param(stack, id=name, marks=skip)
    for name, runtime, stack, skip in stacks_to_try()
    if runtime == "upcxx"
]
# The changes that UPC++'s ChangeLog lists, with no change to any object's layout.
EDITS = [
    ("version.hpp", r"(?<=define UPCXX_VERSION )\d+", str(RELEASE)),
    ("atomic.hpp", r"class atomic_domain(?=\s*[:{])", "class atomic_domain final"),
    ("team_fwd.hpp", r"class team(?=\s*:)", "class team final"),
    (
        "team_fwd.hpp",
        r"(?=~team\(\);)",
        "team() : id_{~0ull, ~0ull}, coll_counter_(0), n_(0), me_(0) {} "
        "team& operator=(team&& other) { return *new (this) team(std::move(other)); } "
        "bool is_active() const { return n_ > 0; } ",
    ),
    (
        "upcxx.hpp",
        r"(?=#endif\s*\Z)",
        "namespace upcxx { inline std::pair<int, int> local_team_position() { return {0, 1}; } "
        "namespace experimental { using upcxx::say, upcxx::os_env, upcxx::op_add, upcxx::op_mul, "
        "upcxx::op_min, upcxx::op_max; } }\n",
    ),
]
pytestmark = [pytest.mark.launches, pytest.mark.parametrize("stack", STACKS)]


def later_headers(stack, copy):
    """The flags that bring them, if the install's own are older."""
    found = stack.shell.ask(stack.wrapper, *stack.flags, "-M", PROGRAM)
    own = Path(re.search(r"\S+/upcxx/version\.hpp", found)[0]).parent
    if int(re.search(EDITS[0][1], (own / "version.hpp").read_text())[0]) >= RELEASE:
        return []
    shutil.copytree(own, copy / "upcxx")
    for name, old, new in EDITS:
        text, count = re.subn(old, new, (copy / "upcxx" / name).read_text())
        assert count == 1, old
        (copy / "upcxx" / name).write_text(text)
    return [f"-I{copy}", "-isystem", str(own.parent)]


def test_its_teams_queries_eager_completion_and_memory_orders(stack, tmp_path):
    with built([PROGRAM], stack, later_headers(stack, tmp_path)) as program:
        right, eager, ordered, nested = (
            try_program(stack, program, Trial(ranks=3, arguments=[mistake]))
            for mistake in ("none", "eager", "seq_cst", "callback")
        )
    assert (right.status, right.reason) == ("ok", ""), right.findings
    assert {finding.kind for finding in eager.findings} == {"exit"}
    assert not eager.launches[0].findings
    assert any(f.kind == "misuse" and "memory order" in f.message for f in ordered.findings)
    assert any(f.kind == "misuse" and "no collective" in f.message for f in nested.findings)


def test_a_gap_of_the_layer_is_not_blamed_on_the_program(stack, tmp_path):
    source = tmp_path / "valid.cpp"
    source.write_text("#include <upcxx/upcxx.hpp>\nint rpc, held_rpc;\nint main() {}\n")
    with pytest.raises(Refused, match="no fault of the program"), built([source], stack):
        pass
    source.write_text("#include <upcxx/upcxx.hpp>\nint main() { upcxx::barier(); }\n")
    with pytest.raises(DoesNotCompile, match=r"valid.cpp:2.*barier"), built([source], stack):
        pass
