"""The default MPI and OpenSHMEM for a machine that has none, installed from conda-forge."""

import asyncio
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pgasbench.base.errors import Refused
from pgasbench.base.paths import cache_folder, locked
from pgasbench.stacks.build import compiler
from pgasbench.stacks.stack import OSHMEM_ENVIRONMENT, STANDARD, LauncherKind, Stack

CHANNEL = "conda-forge"
INSTALL_SECONDS = 900


@dataclass(frozen=True)
class Default:
    """A conda-forge package, and the stack that it provides."""

    name: str
    package: str
    versions: str
    transport: str
    libraries: tuple[str, ...]
    launcher_kind: LauncherKind
    launcher: str
    environment: dict[str, str]

    @property
    def prefix(self) -> Path:
        return cache_folder() / "runtimes" / self.package

    @property
    def installed(self) -> bool:
        return (self.prefix / "version").is_file()

    def stack(self) -> Stack:
        # The package's own wrappers ask for conda's compiler and split paths at spaces.
        library = str(self.prefix / "lib")
        return Stack(
            name=self.name,
            runtime=STANDARD[self.name].runtime,
            implementation=f"{STANDARD[self.name].implementation} from {CHANNEL}",
            version=(self.prefix / "version").read_text() if self.installed else "",
            transport=self.transport,
            wrapper=compiler()[0],
            compiler_variable="CXX",
            flags=(*compiler()[1:], "-pthread", "-isystem", str(self.prefix / "include")),
            libraries=(
                *("-L", library, "-Xlinker", "-rpath", "-Xlinker", library),
                "-Wl,--allow-shlib-undefined",
                *self.libraries,
            ),
            environment=self.environment,
            launcher_kind=self.launcher_kind,
            launcher=str(self.prefix / "bin" / self.launcher),
        )

    def install(self) -> None:
        with locked(self.prefix):
            if self.installed:
                return
            shutil.rmtree(self.prefix, ignore_errors=True)  # what an interrupted install left
            # The builds that begin with "h" hold the library; "external" ones are empty.
            specs = [f"{self.package} {self.versions} h*", f"fftw 3.* mpi_{self.package}_*"]
            try:
                versions = asyncio.run(asyncio.wait_for(fetch(specs, self.prefix), INSTALL_SECONDS))
            except Exception as error:  # rattler's errors share no narrower base
                raise Refused(
                    f"Installing {self.package} from {CHANNEL} failed: "
                    f"{str(error).strip() or 'no answer in time'}. "
                    "Try again with a network, or put an install of your own on PATH."
                ) from error
            (self.prefix / "version").write_text(versions[self.package])


async def fetch(specs: Sequence[str], prefix: Path) -> dict[str, str]:
    """Install conda packages and what they need. Returns the version of each."""
    import rattler

    downloads = cache_folder() / "downloads"
    records = await rattler.solve(
        [CHANNEL],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)
    return {each.name.normalized: str(each.version) for each in records}


DEFAULTS = {
    default.name: default
    for default in (
        # conda-forge's MPICH 5.0 is built without optimisation, and would flatter every ratio.
        Default("mpich", "mpich", "4.3.*", "ch4", ("-lmpi",), "hydra", "mpiexec.hydra", {}),
        Default(
            "oshmem",
            "openmpi",
            ">=5.0.8,<6",
            "ucx",
            ("-loshmem", "-lmpi"),
            "openmpi",
            "mpirun",
            OSHMEM_ENVIRONMENT,
        ),
    )
}
