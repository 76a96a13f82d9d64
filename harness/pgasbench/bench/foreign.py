"""Launch a peer as our own binaries are launched: same launcher, binding and environment."""

import os
from pathlib import Path

from pgasbench.base.causes import cause_of_crash
from pgasbench.bench.peers import Peer
from pgasbench.bench.workload import RANKS
from pgasbench.launch.launch import local_job
from pgasbench.launch.supervision import run_foreign
from pgasbench.results.records import Record
from pgasbench.results.store import LOGS_FOLDER
from pgasbench.stacks.redact import Redactor

LIMIT_SECONDS = 120


class PeerSample(Record):
    """One launch of a peer: a line of peers.jsonl."""

    peer: str
    stack: str
    round: int
    seconds: float | None
    """Per step; None if the launch failed, and then `reason` says how."""
    reason: str = ""
    log: str = ""


def launch_peer(peer: Peer, round_number: int, run_folder: Path) -> PeerSample:
    """Run a peer once, and keep its output among the run's logs."""
    job = local_job(RANKS, peer.shared_bytes)
    pinning = _pinning() if job.binding == "cpu" else []
    command = [str(peer.program), *peer.arguments]
    output: list[str] = []
    typed, process = run_foreign(peer.stack, job, command, LIMIT_SECONDS, output.append, pinning)

    redact = Redactor([peer.stack])
    log = f"{LOGS_FOLDER}/{peer.name}-{peer.stack.name}-{round_number + 1}.log"
    text = "".join(f"{redact(line)}\n" for line in [f"$ {typed}", *output])
    (run_folder / log).write_text(text, encoding="utf-8")

    seconds, reason = peer.read("\n".join(output)), ""
    if process.expired:
        reason = f"no result within {LIMIT_SECONDS} s"
    elif process.exit_status != 0:
        reason = f"exit status {process.exit_status}: {redact(cause_of_crash(output))}"
    elif seconds is None:
        reason = peer.no_result
    return PeerSample(
        peer=peer.name,
        stack=peer.stack.name,
        round=round_number,
        seconds=None if reason else seconds,
        reason=reason,
        log=log,
    )


def _pinning() -> list[str]:
    """A prefix that gives each rank a CPU, where the launcher cannot and ours would use --pin."""
    first, second = sorted(os.sched_getaffinity(0))[:RANKS]
    cpu = f"$(( ${{PMI_RANK:-$OMPI_COMM_WORLD_RANK}} ? {second} : {first} ))"
    return ["sh", "-c", f'exec taskset -c {cpu} "$@"', "sh"]
