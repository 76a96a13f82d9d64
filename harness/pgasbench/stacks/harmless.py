"""Which of a user's settings may be stored as they are, and what stands in for the others."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from pgasbench.base.paths import fingerprint
from pgasbench.stacks.runtimes import TUNING_PREFIXES

SWITCH = re.compile(
    r"(-?\d{1,3}|y(es)?|no?|on|off|true|false|auto|default|inf|try|none|all)?", re.IGNORECASE
)
NUMBER = re.compile(r"-?\d{1,13}(\.\d{1,6}){0,3} ?([kmgt]i?b?|b|[mun]?s|%)?(/p)?", re.IGNORECASE)
UCX_SIZES = re.compile(r"((intra|inter):(\d{1,13}[kmg]?|inf|auto),?)+", re.IGNORECASE)
PATHS = re.compile(r"(:?(/+[\w.+@%~-]+){2,}/*)+:?")
WORDS = re.compile(r"[\w .,:;^+*=/-]{1,200}", re.ASCII)
"""What a documented setting looks like. A URL with credentials does not."""
# By these endings, the libraries' manuals name the variables that choose among their own words.
CHOICE = re.compile(
    r"\w+_(TLS|DEVICES?|PORTS|PROVIDER|FABRICS|IFACE|INCLUDE|EXCLUDE|ALGORITHM|SCHEME|MODE|METHODS?"
    r"|POLICY|LEVEL|TYPE|BINDING|NETMOD|BARRIER|CXX|SPAWNER|SPAWNFN|LAUNCHER|BOOTSTRAP|MONITOR)",
    re.IGNORECASE,
)
DOCUMENTED = re.compile(
    r"(OMPI|PRTE|PMIX)_MCA_(btl|pml|mtl|osc|coll|spml|scoll|sshmem|atomic|memory|plm|gds|smsc)"
    r"|OMPI_MCA_btl_\w+_mechanism|I_MPI_(PIN\w*|ADJUST_\w+|SHM|PMI)|GLIBC_TUNABLES"
    r"|UCX_(ALLOC_PRIO|MODULES|MEMTYPE_CACHE)|UPCXX_(NETWORK|CODEMODE|THREADMODE)"
    r"|PGASBENCH_(ATOMICS|HUGE_PAGES|VECTORS)|OMP_(PLACES|PROC_BIND)|LOADEDMODULES|CXX"
    r"|SLURM_(HINT|NETWORK|MPI_TYPE)|LD_(PRELOAD|AUDIT|LIBRARY_PATH)"
)
OPTION = re.compile(r"--[a-z][a-z_-]*|-[a-z][a-z-]*|-[A-Za-z]\d{0,3}|--|run|exec|\{[a-z]+\}")
LAUNCHER_CHOICE = re.compile(
    r"--?(mpi|pmi|rmk|launcher|bootstrap|iface|network|hint|distribution|partition|constraint"
    r"|(bind|map|rank)-(to|by)|(cpu|mem|gpu)[-_]bind|m|p|C)"
)
NAMES_A_VARIABLE = re.compile(r"--?(g?env|x|(g|prte|pmix)?mca)")
NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# These only ever hide more: a PIN is a number, and a token may begin with a slash.
SECRET_NAME = re.compile(
    r"token|secret|passw|pwd|credential|auth|cookie|(_|api)key|(\b|_)(pass(code|phrase)?|pw|pin)\b",
    re.IGNORECASE,
)
CREDENTIALS = re.compile(r"(?<=://)[^\s/]*(?=@)")
STAND_IN = re.compile(r"(<set>|\S+) #[0-9a-f]{4}")


def looks_secret(name: str, value: str) -> bool:
    """Libraries have options such as MR_PROV_KEY=1."""
    is_option = name.startswith(TUNING_PREFIXES) and SWITCH.fullmatch(value)
    return bool((SECRET_NAME.search(name) and not is_option) or CREDENTIALS.search(value))


def is_harmless(name: str, value: str) -> bool:
    """A switch, a number or a size, or a setting that a library documents."""
    if looks_secret(name, value):
        return not value
    is_known = DOCUMENTED.fullmatch(name) or (
        name.startswith(TUNING_PREFIXES) and CHOICE.fullmatch(name)
    )
    is_plain = any(form.fullmatch(value) for form in (SWITCH, NUMBER, UCX_SIZES))
    return bool(is_plain or (is_known and WORDS.fullmatch(value)))


def is_path(name: str, value: str) -> bool:
    """Or a list of them. Only their last names are stored."""
    return bool(PATHS.fullmatch(value)) and not looks_secret(name, value)


def stand_in(name: str, value: str) -> str:
    """Its 16 bits tell two values apart, and fit too many guesses to give a strong one away."""
    told = PurePath(value).name if is_path(name, value) else "<set>"
    return f"{told} #{fingerprint(value)[:4]}"


def shown(name: str, value: str) -> str:
    """Paths are left to the Redactor, which knows the folders that have placeholders."""
    return value if is_harmless(name, value) or is_path(name, value) else stand_in(name, value)


def shown_arguments(words: Sequence[str]) -> Iterator[str]:
    """A launcher's, one for one."""
    for earlier, last, word in zip(["", "", *words], ["", *words], words, strict=False):
        name, equals, value = word.partition("=")
        if OPTION.fullmatch(word) or (NAMES_A_VARIABLE.fullmatch(last) and NAME.fullmatch(word)):
            yield word
        elif equals and value.strip("=") and (OPTION.fullmatch(name) or NAME.fullmatch(name)):
            yield f"{name}={_shown_after(name, value)}"
        elif NAMES_A_VARIABLE.fullmatch(earlier) and NAME.fullmatch(last):
            yield shown(f"OMPI_MCA_{last}" if earlier.endswith("mca") else last, word)
        else:
            yield _shown_after(last, word)


def _shown_after(option: str, value: str) -> str:
    is_choice = LAUNCHER_CHOICE.fullmatch(option) and WORDS.fullmatch(value)
    return value if is_choice or re.fullmatch(r"\{[a-z]+\}", value) else shown(option, value)
