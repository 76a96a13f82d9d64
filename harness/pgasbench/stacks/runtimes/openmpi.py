"""What `ompi_info` tells of an install of Open MPI."""

import re
from dataclasses import dataclass

from pgasbench.base.shell import Shell

QUESTION = ("--parsable", "--config", "--param", "all", "all", "--level", "9")

# The components that can drive InfiniBand or Slingshot, by framework.
FAST_COMPONENTS = {
    "pml": ("ucx",),
    "mtl": ("ofi",),
    "btl": ("openib", "uct", "ofi"),
}


@dataclass(frozen=True)
class Report:
    """The parsable output of `ompi_info`; empty where that program is missing."""

    text: str

    @classmethod
    def of(cls, ompi_info: str | None, shell: Shell) -> "Report":
        return cls(shell.ask(ompi_info, *QUESTION) if ompi_info else "")

    @property
    def debug(self) -> bool:
        return bool(re.search(r"^option:(mem_)?debug:(yes|true)$", self.text, re.MULTILINE))

    def selection(self, framework: str) -> str:
        """The components that the site and the user allow ("a,b") or exclude ("^a,b")."""
        found = re.search(rf"^mca:{framework}:base:param:{framework}:value:(.*)", self.text, re.M)
        return found[1].strip('" ') if found else ""

    def allows(self, framework: str, component: str) -> bool:
        selection = self.selection(framework)
        listed = component in selection.removeprefix("^").split(",")
        return not selection or listed != selection.startswith("^")

    def offers(self, framework: str, component: str) -> bool:
        built = f"\nmca:{framework}:{component}:" in f"\n{self.text}"
        return built and self.allows(framework, component)

    @property
    def tcp_only(self) -> bool:
        # A matching transport needs the pml "cm", and a byte transport the pml "ob1".
        carriers = {"pml": "ucx", "mtl": "cm", "btl": "ob1"}
        return self.offers("btl", "tcp") and not any(
            self.offers(framework, component) and self.allows("pml", carriers[framework])
            for framework, components in FAST_COMPONENTS.items()
            for component in components
        )

    @property
    def transport(self) -> str:
        """Empty where Open MPI chooses among several networks as it starts."""
        if self.selection("pml") == "ucx":
            return "ucx"
        return "shared memory, tcp" if self.tcp_only else ""

    def window_settings(self) -> dict[str, str]:
        """Undo an exclusion of osc pt2pt, such as Debian's.

        Before version 5, only that component makes windows across hosts without RDMA. It has the
        lowest priority, so that allowing it changes nothing where another one serves.
        """
        selection = self.selection("osc")
        if not selection.startswith("^") or self.allows("osc", "pt2pt"):
            return {}
        rest = [name for name in selection[1:].split(",") if name != "pt2pt"]
        return {"OMPI_MCA_osc": f"^{','.join(rest)}" if rest else ""}
