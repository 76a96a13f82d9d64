"""What `pgasbench verify` found."""

import shlex
from typing import Literal

from pgasbench.results.records import Record, Status, Value


class Verdict(Record):
    """Of a variant on one stack and rank count: that of its first case to fail, if any does."""

    pattern: str
    variant: str
    stack: str
    ranks: int
    status: Status | Literal["refused"]
    """`refused` where the layer could not judge it."""
    reason: str = ""
    parameters: dict[str, Value] = {}
    seed: int = 1

    @property
    def name(self) -> str:
        return f"{self.pattern}/{self.variant}"

    def repeat_line(self, variants_from: str | None) -> str:
        words = ["pgasbench", "verify", self.pattern, "--variant", self.variant]
        words += ["--stack", self.stack, "--ranks", str(self.ranks), "--seed", str(self.seed)]
        words += [f"--set={name}={value}" for name, value in self.parameters.items()]
        return shlex.join([*words, *(["--variants-from", variants_from] if variants_from else [])])
