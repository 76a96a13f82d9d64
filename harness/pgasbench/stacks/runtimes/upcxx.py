"""UPC++, of which one install offers a stack for each of GASNet's conduits."""

import re
from pathlib import Path

from pgasbench.base.shell import Shell
from pgasbench.stacks.job import Job
from pgasbench.stacks.runtimes import Library, beside, version_in
from pgasbench.stacks.stack import Stack

CONDUITS = ("smp", "udp", "ibv", "ofi", "ucx", "aries")


class Upcxx(Library):
    runtime, common_wrapper, prefix_variable = "upcxx", "upcxx", "UPCXX_INSTALL"
    transport_rule = 'a UPC++ stack must name its conduit, as in transport = "ibv"'
    names, title = ("upcxx-smp", "upcxx-udp"), "UPC++"
    missing = (
        "No upcxx with this conduit is on PATH. Install UPC++ as https://upcxx.lbl.gov describes, "
        "then add its bin folder to PATH or set UPCXX_INSTALL."
    )
    tuning, rival_variables = ("GASNET_", "UPCXX_"), ("UPCXX_SEGMENT_MB", "GASNET_MAX_SEGSIZE")
    cyclic_obstacle = "UPC++ needs consecutive ranks on each node"
    transfers_from_heap = True
    progress_fix = "a conduit with atomics in hardware (ibv, ofi, ucx)"

    def stacks(self, wrapper: Path, shell: Shell) -> list[Stack]:
        # Asked for a conduit that does not exist, upcxx-meta lists those that do.
        meta = beside(wrapper, ["upcxx-meta"]) or "upcxx-meta"
        answer = shell.with_variables({"UPCXX_NETWORK": "none"}).ask(meta, "CXX")
        version = version_in(shell.ask(wrapper, "--version"))
        return [
            self.stack(
                wrapper,
                "upcxx-run",
                name=f"upcxx-{conduit}",
                version=version,
                transport=conduit,
                flags=(f"-network={conduit}", "-codemode=opt", "-threadmode=seq"),
                environment={"GASNET_SUPERNODE_MAXSIZE": "1"} if conduit == "udp" else {},
                shared_memory=conduit != "udp",
            )
            for conduit in [name for name in CONDUITS if name in re.findall(r"\w+", answer)]
            or ["smp"]
        ]

    def adjusted(self, stack: Stack) -> Stack:
        shares = stack.shell.variables.get("GASNET_SUPERNODE_MAXSIZE") != "1"
        return stack.but(shared_memory=shares)

    def settings(self, stack: Stack, job: Job) -> dict[str, str]:
        settings, heap = super().settings(stack, job), f"{job.heap_mib}MB"
        if stack.launcher_kind != "upcxx-run":
            settings |= {"UPCXX_SHARED_HEAP_SIZE": heap, "GASNET_MAX_SEGSIZE": f"{heap}/P"}
        return settings | ({"UPCXX_OVERSUBSCRIBED": "1"} if job.binding == "none" else {})

    def spans_nodes(self, stack: Stack) -> bool:
        return stack.transport != "smp"

    def sockets(self, stack: Stack, network: str) -> tuple[str, str] | None:
        fix = 'Use transport = "ibv" on InfiniBand, or "ofi" on Slingshot.'
        return ("its conduit is udp", fix) if stack.transport == "udp" else None
