"""A study: all that decides a run, as a TOML file or a stored run gives it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal
from unicodedata import category

from pydantic import (
    BeforeValidator,
    Field,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from pgasbench.base import units
from pgasbench.base.errors import Refused
from pgasbench.base.toml_input import Table, normalise_keys, number, read_toml, validated, word
from pgasbench.results.platform import Platform, find_platform
from pgasbench.schedulers.host_files import read_hosts
from pgasbench.study import environment, sweeps
from pgasbench.study.counts import Counts

DEFAULT_LAUNCHES = 6  # the fewest that give a distribution-free 95% interval
DEFAULT_BUDGET = 600.0


@dataclass(frozen=True)
class Flag:
    """Marks a key as an option too, of every command for which it means something."""

    help: str
    default: str = ""
    """In words."""
    kind: Any = str
    """What the command line makes of it, before the key's own type does."""
    metavar: str | None = None
    name: str = ""
    """Where it is not the key's."""


def _names(value: object) -> tuple[str, ...]:
    return () if value in ([], (), None) else tuple(name.lower() for name in sweeps.split(value))


def _counts(value: object) -> tuple[int, ...]:
    return tuple(units.whole_number(n, "count") for n in sweeps.expand(_names(value), "count"))


def _label(value: object) -> str:
    text = " ".join(str(value).split())
    if isinstance(value, list | dict) or any(category(letter) in ("Cc", "Cs") for letter in text):
        raise ValueError("give a line of text, without control characters")
    return text


Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
CountSweep = Annotated[tuple[Annotated[int, Field(lt=2**31)], ...], BeforeValidator(_counts)]
Sweep = Annotated[tuple[str, ...], BeforeValidator(sweeps.split)]
Count = Annotated[int, Field(gt=0, lt=2**31), BeforeValidator(number)]
Launches = Annotated[int, Field(gt=0, le=100_000), BeforeValidator(number)]
Seconds = Annotated[float, Field(ge=1e-6, le=1e6), BeforeValidator(number)]
Limit = Annotated[float, Field(ge=0.01, le=1e6), BeforeValidator(number)]
Share = Annotated[float, Field(gt=0), BeforeValidator(units.share)]
Duration = Annotated[float, Field(gt=0), BeforeValidator(units.seconds)]
Bytes = Annotated[float, BeforeValidator(units.memory)]
Seed = Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(number)]
Binding = Annotated[Literal["core", "spread", "none"], BeforeValidator(word)]
Variables = Annotated[dict[str, tuple[str, ...]], BeforeValidator(environment.read)]
Label = Annotated[str, Field(max_length=200), BeforeValidator(_label)]
Folder = Annotated[str, Field(min_length=1)]


class Counted(Table):
    """A table that may say where its cases run."""

    ranks: Annotated[
        CountSweep,
        Flag("Numbers of ranks: one (4), a list (2,6) or a doubling range (2..64).", "2"),
    ] = ()
    nodes: Annotated[CountSweep, Flag("Numbers of nodes, written like --ranks.", "all hosts")] = ()
    ppn: Annotated[
        CountSweep, Flag("Ranks per node, written like --ranks.", "the hosts' slots")
    ] = ()

    @property
    def counts(self) -> Counts:
        return Counts(self.ranks, self.nodes, self.ppn)


class Group(Counted):
    """A `[[cases]]` table: one pattern, at every combination of the values given."""

    pattern: Annotated[str, BeforeValidator(word)]
    variants: Names = ()
    set: Annotated[
        dict[str, Sweep],
        BeforeValidator(
            lambda table: normalise_keys(table)
        ),  # old pydantic fills a second argument
        Flag("Set or sweep a parameter, as in size=8..1MiB.", "", list[str], "NAME=V[,V...]"),
    ] = {}


class SuiteGroup(Group):
    """A group that a suite lists, and that the user did not ask for by name."""


class Study(Counted):
    """All that decides a run. Its counts and variants serve the groups that name none."""

    description: str = ""
    cases: tuple[Group, ...] = ()
    file_names: dict[str, str] = {}
    """What the files that parameters name were called, by their hashes. It is only shown."""
    stacks: Annotated[
        Names, Flag("Use only this stack; may be repeated.", kind=list[str], name="stack")
    ] = ()
    variants: Annotated[
        Names, Flag("Run only this variant; may be repeated.", "", list[str], name="variant")
    ] = ()
    hosts: Annotated[
        tuple[str, ...],
        Flag("Host names, such as node01,node02 (ranges go in brackets), or a host file."),
    ] = ()
    slots: Count | None = None
    """The most ranks that each of the hosts takes, as `host:4` states it."""
    bind: Annotated[
        Binding | None,
        Flag("Pin ranks: core, spread (over NUMA domains) or none.", "core, if the ranks fit"),
    ] = None
    launches: Annotated[
        Launches | None,
        Flag("How often to launch each case. An interval needs 6.", "6; quick has 20", int),
    ] = None
    precision: Annotated[
        Share | None, Flag("Add launches until each time is known to this precision.", metavar="5%")
    ] = None
    budget: Annotated[
        Duration | None,
        Flag("The time limit for --precision, such as 90s or 1h30m.", "10m", metavar="TIME"),
    ] = None
    variants_from: Annotated[
        Folder | None, Flag("Add your own variants, such as DIR/mpi/halo/mine.cpp.", metavar="DIR")
    ] = None
    """In a study file or a run, it is relative to their folder."""
    platform: Annotated[
        Platform | None,
        Flag(
            "Simulate this machine with SimGrid; `list` shows the built-in ones.",
            metavar="NAME|FILE",
        ),
    ] = None
    memory: Annotated[
        Bytes | None, Flag("The memory limit of a simulation.", "8GB", metavar="SIZE")
    ] = None
    env: Annotated[
        Variables,
        Flag(
            "Sweep an environment variable, as in UCX_RNDV_THRESH=4k,64k.",
            "",
            list[str],
            "NAME=V[,V...]",
        ),
    ] = {}
    baseline: Annotated[
        str | None,
        BeforeValidator(word),
        Flag(
            "The variant that all others are compared with.",
            "two-sided MPI",
            metavar="VARIANT[@STACK]",
        ),
    ] = None
    share: Annotated[
        Annotated[float, BeforeValidator(units.part)] | None,
        Flag(
            "The part of your application's time that the pattern takes. Shows the overall gain.",
            metavar="30%",
        ),
    ] = None
    label: Annotated[Label, Flag("A name for the run, which `trend` shows.", metavar="TEXT")] = ""
    check_only: Annotated[bool, Flag("Check the results and time nothing.", kind=bool)] = False
    seconds: Annotated[Seconds, Flag("Seconds to time each case in each launch.", "0.1", float)] = (
        0.1
    )
    timeout: Annotated[Limit, Flag("The time limit for one case.", "120", float, "SECONDS")] = 120
    seed: Annotated[
        Seed, Flag("The seed for the data, the delays and the order of launches.", "1", int)
    ] = 1
    _folder: Path = PrivateAttr(Path())

    def model_post_init(self, context: Any, /) -> None:
        if context:
            _, self._folder = context

    @property
    def folder(self) -> Path:
        """Where its relative paths start."""
        return self._folder

    @model_validator(mode="before")
    @classmethod
    def _follow_paths(cls, table: object, info: ValidationInfo) -> object:
        if not info.context:
            return table
        (source, folder), document = info.context, normalise_keys(table)
        place = f"{source}, " if source else "--"
        if document.get("hosts", []) not in ([], ()):
            pool = read_hosts(document["hosts"], f"{place}hosts", folder)
            document = {"slots": pool.ppn, **document, "hosts": pool.hosts}
        if (own := document.get("variants_from")) and isinstance(own, str):
            document["variants_from"] = str(folder.absolute() / own)
        if document.get("platform") is not None:
            document["platform"] = find_platform(document["platform"], f"{place}platform", folder)
        return document

    @property
    def rounds(self) -> int:
        return self.launches or (1 if self.check_only or self.platform else DEFAULT_LAUNCHES)

    @property
    def budget_seconds(self) -> float:
        """What a study with a precision may spend on launches."""
        return self.budget or DEFAULT_BUDGET


FLAGS = {
    key: note
    for key, field in (Group.model_fields | Study.model_fields).items()
    for note in field.metadata
    if isinstance(note, Flag)
}


def suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).with_name("suites").glob("*.toml"))}


def read_study(path: Path) -> Study:
    study = validated(Study, read_toml(path, "study"), str(path), path.parent)
    if not study.cases:
        raise Refused(f'{path} lists no case. Add a [[cases]] table with pattern = "halo".')
    return study
