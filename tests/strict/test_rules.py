"""The strict layer's rules, each on a right program and on its racy twin."""

import re
from pathlib import Path

from pgasbench.lessons.programs import Source, compile_program
from pgasbench.races.programs import Trial, launch_program
from pgasbench.races.result import findings_in

PROGRAMS = Path(__file__).parents[1] / "programs" / "strict"
AT = r"at twins\.cpp:\d+"
FINDINGS = {
    "mpi": {
        "pscw": r"Not so: inbox\[0\] == token",
        "strided_fence": f"overwrote the source of MPI_Accumulate {AT}",
        "exclusive_lock": r"Not so: .*inbox\[8\]",
        "polled_lock": f"No rank can go on. Rank 0 polls in MPI_Get {AT}",
        "requested_put": rf"In flight: rank \d's MPI_Rput {AT}, 8 bytes to rank \d",
        "ordered_accumulates": "Not so: seen == token",
        "no_epoch": f"called MPI_Put {AT} outside an epoch",
        "send_first": f"No rank can go on. Rank 0 waits in MPI_Send {AT} for rank 1 to post a",
        "collectives": "Not so: sum == 3",
        "rooted": r"Not so: me != 0 \|\| inbox",
        "ready_send": rf"called MPI_Rsend {AT} before rank \d had posted a receive",
        "no_check": f"MPI_Win_start {AT} with MPI_MODE_NOCHECK before",
        "no_put": f"Rank 0 called MPI_Put {AT} after rank 1's fence with MPI_MODE_NOPUT",
        "polled_flag": f"Other ranks had written to the memory of MPI_Win_allocate {AT} since",
        "late_store": "and another rank wrote the same bytes",
        "unmodelled": f"does not model MPI_Mprobe {AT}",
    },
    "shmem": {
        "contexts": rf"In flight: rank \d's shmem_ctx_long_p {AT}",
        "strided": rf"In flight: rank \d's shmem_iput64 {AT}, 16 bytes",
        "third_party": r"Not so: shmem_long_g\(inbox, 1\)",
        "locks": r"Not so: shmem_long_g\(&count, 1\)",
        "polled_lock": f"No rank can go on.* polls in shmem_long_g {AT}",
        "not_symmetric": f"shmem_long_p {AT} an address that is not symmetric",
        "work_array": f"shmem_barrier {AT} an address that is not symmetric",
        "early_blocks": r"Not so: inbox\[left\] == token",
        "restless": f"No rank can go on. Rank 0 waits in shmem_long_wait_until {AT}",
        "unmodelled": f"does not model shmem_realloc {AT}",
    },
    "upcxx": {
        "replies": "Not so: calls == token",
        "strided": f"overwrote the source of upcxx::rput_strided {AT}",
        "chained": rf"In flight: rank \d's upcxx::rput {AT}",
        "destroyed": f"before it had waited for its upcxx::atomic_domain::store {AT}",
        "relayed": r"Not so: me != 1",
        "pestered": rf"In flight: rank \d's upcxx::rput {AT}",
        "never_sent": f"No rank can go on. Rank 0 polls in upcxx::future::wait {AT}",
        "unmodelled": f"does not model upcxx::copy {AT}",
    },
}


def test_right_programs_pass_and_their_twins_are_caught(usable):
    stack = usable.stack
    text = (PROGRAMS / f"{stack.runtime}.cpp").read_bytes()
    text = text.replace(b'#include "twins.hpp"', (PROGRAMS / "twins.hpp").read_bytes())
    program = compile_program(Source(stack, "twins.cpp", text))

    def output(*twin, ranks=3):
        records = launch_program(stack, [str(program), *twin], Trial(ranks=ranks))
        found = [f"finding: {finding.message}" for finding in findings_in(records.schedules)]
        return "\n".join([*records.output, *found, records.trouble])

    findings = FINDINGS[stack.runtime] | {"long_finding": r"finding: \.{1000000} The end"}
    right = output()
    assert sorted(re.findall(r"passed: (\w+)", right)) == sorted(findings), right
    if "polled_lock" in findings:
        assert "passed" in output("polled_lock", "right", ranks=8)
    found = {name: output(name) for name in findings}
    assert {name: text for name, text in found.items() if not re.search(findings[name], text)} == {}
