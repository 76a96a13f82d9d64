"""The parameters that a user's variant declares, in lines such as `// Parameter: batch=4`."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from pgasbench.base.errors import Refused
from pgasbench.results.columns import is_column

_PARTS = re.compile(r"([a-z][a-z0-9_]*)\s*=\s*([^\s|]+(?:\s*\|\s*[^\s|]+)*)\s*(.*)", re.ASCII)
_WORD = r"[a-z][a-z0-9_-]*"
_KINDS = {
    "count": r"\d{1,15}",
    "real": r"-?\d{1,15}\.\d+",
    "bytes": r"\d{1,12}b|\d{1,9}ki?b|\d{1,6}mi?b|\d{1,3}gi?b",
    "choice": rf"{_WORD}(\|{_WORD})+",
    "file": "file",
}
_BOUNDS = {"count": "0, 1e15", "real": "-1e15, 1e15", "bytes": "0"}


@dataclass(frozen=True, order=True)
class OwnParameter:
    name: str
    kind: str
    default: str
    help: str = field(compare=False)

    def in_cpp(self) -> str:
        """A call of common/parameter.hpp."""
        arguments = [f'"{self.name}"']
        if self.kind == "choice":
            choices = ", ".join(map(json.dumps, self.default.split("|")))
            arguments.append(f"std::vector<std::string>{{{choices}}}")
        elif self.kind != "file":
            arguments += [f'"{self.default}"', _BOUNDS[self.kind]]
        arguments.append(json.dumps(self.help, ensure_ascii=False))
        return f"pgasbench::Parameter::{self.kind}({', '.join(arguments)})"


def declarations(keyword: str, text: str, comment: str) -> list[str]:
    """The rest of each comment line that starts with the keyword and a colon."""
    line = rf"^\W*?{re.escape(comment)}\s*{keyword}\s*:(.*)"
    return [rest.strip() for rest in re.findall(line, text, re.IGNORECASE | re.MULTILINE)]


def declared_in(
    text: str, path: Path, comment: str, taken: Collection[str]
) -> tuple[OwnParameter, ...]:
    """`taken` are the names that the variant has from its pattern and its model."""
    found: dict[str, OwnParameter] = {}
    for line in declarations("parameter", text, comment):
        parts = _PARTS.fullmatch(line)
        default = "".join(parts[2].lower().split()) if parts else ""
        kinds = [kind for kind, form in _KINDS.items() if re.fullmatch(form, default, re.ASCII)]
        if not parts or not kinds:
            raise Refused(f"{path}: cannot read the parameter {line!r}. {_form(comment)}")
        if (name := parts[1]) in (*taken, *found) or is_column(name):
            raise Refused(f"{path}: the name {name} is in use. Give your parameter another.")
        found[name] = OwnParameter(name, kinds[0], default, " ".join(parts[3].split()))
    return tuple(sorted(found.values()))


def _form(comment: str) -> str:
    return (
        f"Write `{comment} Parameter: NAME=DEFAULT what it means`, with a lower-case name. The "
        "default is a whole number (4), a decimal (0.5), a size (4KiB), choices with the default "
        "first (near|far), or the word FILE."
    )
