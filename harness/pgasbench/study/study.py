"""A study: all that decides a run, as a TOML file or a stored run gives it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from pgasbench.base import units as amounts
from pgasbench.base.errors import Refused, unknown
from pgasbench.base.typed import main_fault, read_toml
from pgasbench.results.platform import Platform, find_platform
from pgasbench.schedulers.hosts import read_hosts
from pgasbench.study import sweeps
from pgasbench.study.counts import Counts

DEFAULT_LAUNCHES = 6  # the fewest that give a distribution-free 95% interval


def _names(value: object) -> tuple[str, ...]:
    return () if value in ([], (), None) else tuple(name.lower() for name in sweeps.split(value))


def _counts(value: object) -> tuple[int, ...]:
    return tuple(
        sweeps.whole_number(text, "count") for text in sweeps.expand(_names(value), "count")
    )


def _word(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _number(value: object) -> object:
    """A number, in quotes or not. Pydantic would take `true` for 1."""
    if isinstance(value, bool):
        raise ValueError("give a number")
    return value


Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
CountSweep = Annotated[tuple[Annotated[int, Field(lt=2**31)], ...], BeforeValidator(_counts)]
Sweep = Annotated[tuple[str, ...], BeforeValidator(sweeps.split)]
Count = Annotated[int, Field(gt=0, lt=2**31), BeforeValidator(_number)]
Seconds = Annotated[float, Field(gt=0, le=1e6), BeforeValidator(_number)]
Share = Annotated[float, Field(gt=0), BeforeValidator(amounts.share)]
Duration = Annotated[float, Field(gt=0), BeforeValidator(amounts.seconds)]


class Table(BaseModel):
    """A table of a study file. A misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Counted(Table):
    """A table that may say where its cases run."""

    ranks: CountSweep = ()
    nodes: CountSweep = ()
    ppn: CountSweep = ()

    @property
    def counts(self) -> Counts:
        return Counts(self.ranks, self.nodes, self.ppn)


class Group(Counted):
    """A `[[cases]]` table: one pattern, at every combination of the values given."""

    pattern: Annotated[str, BeforeValidator(_word)]
    variants: Names = ()
    set: dict[str, Sweep] = {}


class SuiteGroup(Group):
    """A group that a suite lists, and that the user did not ask for by name."""


class Study(Counted):
    """All that decides a run. Its counts and variants serve the groups that name none."""

    description: str = ""
    cases: tuple[Group, ...] = ()
    stacks: Names = ()
    variants: Names = ()
    hosts: tuple[str, ...] = ()
    slots: Count | None = None
    """The most ranks that each of the hosts takes, as `host:4` states it."""
    bind: Annotated[Literal["core", "none"] | None, BeforeValidator(_word)] = None
    launches: Count | None = None
    precision: Share | None = None
    budget: Duration | None = None
    variants_from: Annotated[str, Field(min_length=1)] | None = None
    """A folder of the user's own variants. In a file or a run it is relative to that."""
    platform: Platform | None = None
    """The machine to simulate. Without one, the cases are measured."""
    memory: Annotated[float, BeforeValidator(amounts.memory)] | None = None
    """The most bytes that a simulation may take."""
    check_only: bool = False
    seconds: Seconds = 0.1
    timeout: Seconds = 120
    seed: Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(_number)] = 1

    @property
    def rounds(self) -> int:
        return self.launches or (1 if self.check_only or self.platform else DEFAULT_LAUNCHES)


def suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).with_name("suites").glob("*.toml"))}


def read_study(path: Path) -> Study:
    study = validate(read_toml(path, "study"), str(path), path.parent)
    if not study.cases:
        raise Refused(f'{path} lists no case. Add a [[cases]] table with pattern = "halo".')
    return study


def validate(document: Mapping[str, object], source: str | None, folder: Path = Path()) -> Study:
    """Check a file's keys and values, or with no source the command line's."""
    if document.get("hosts", []) not in ([], ()):
        listed = read_hosts(document["hosts"], f"{source}, hosts" if source else "--hosts", folder)
        document = {"slots": listed.ppn, **document, "hosts": listed.hosts}
    if (own := document.get("variants_from")) and isinstance(own, str):
        document = {**document, "variants_from": str(folder.absolute() / own)}
    if document.get("platform") is not None:
        place = f"{source}, platform" if source else "--platform"
        document = {**document, "platform": find_platform(document["platform"], place, folder)}
    try:
        return Study.model_validate(document)
    except ValidationError as error:
        fault = main_fault(error)
        keys = [f"#{key + 1}" if isinstance(key, int) else key for key in fault["loc"]]
        if fault["type"] == "extra_forbidden":
            table = Study if len(keys) == 1 else Group
            raise unknown("key", keys[-1], table.model_fields, f"in {source}") from error
        place = f"{source}, {' '.join(keys)}" if source else f"Option {keys[0]}"
        raise Refused(f"{place}: {fault['msg']}.") from error
