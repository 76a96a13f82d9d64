"""Default stacks for a machine that has none, installed from conda-forge."""

import asyncio
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import Field

from pgasbench.base.errors import Refused
from pgasbench.base.files import locked
from pgasbench.base.paths import cache_folder, fingerprint
from pgasbench.results.records import Record
from pgasbench.stacks.stack import Stack, compiler

CHANNEL = "conda-forge"
INSTALL_SECONDS = 900
# In UCX 1.22 each get within a node is a system call, whatever its settings. macOS has no UCX.
TRANSPORTS = ("ucx ==1.20.1", "libfabric1 ==2.6.0") if sys.platform == "linux" else ()


class Default(Record):
    """A conda-forge package, and the stack that it provides."""

    name: str
    runtime: str
    implementation: str
    pins: tuple[str, ...]
    """Its package, and then those beneath it that decide its speed, each at one version."""
    transport: str
    libraries: str
    launcher_kind: str
    launcher: str
    environment: dict[str, str] = Field(default_factory=dict)
    """Unless the user has set them."""
    local_environment: dict[str, str] = Field(default_factory=dict)

    @property
    def package(self) -> str:
        return self.pins[0].split()[0]

    @property
    def prefix(self) -> Path:
        return cache_folder() / "runtimes" / f"{self.package}-{fingerprint(self.pins)[:8]}"

    @property
    def installed(self) -> bool:
        return (self.prefix / "version").is_file()

    def stack(self) -> Stack:
        # The package's own wrappers ask for conda's compiler and split paths at spaces.
        library = str(self.prefix / "lib")
        return Stack(
            name=self.name,
            runtime=self.runtime,
            implementation=f"{self.implementation} from {CHANNEL}",
            version=(self.prefix / "version").read_text() if self.installed else "",
            transport=self.transport,
            wrapper=compiler()[0],
            compiler_variable="CXX",
            flags=(*compiler()[1:], "-pthread", "-isystem", str(self.prefix / "include")),
            libraries=(
                *("-L", library, "-Xlinker", "-rpath", "-Xlinker", library),
                "-Wl,--allow-shlib-undefined",
                *self.libraries.split(),
            ),
            environment={
                name: os.environ.get(name, ours) for name, ours in self.environment.items()
            },
            local_environment=self.local_environment,
            launcher_kind=self.launcher_kind,
            launcher=str(self.prefix / "bin" / self.launcher),
        )

    def provide(self, offline: bool, say: Callable[[str], None]) -> Stack:
        """Its stack, installed if need be. Where that was not possible, its fault says why."""
        try:
            if offline and not self.installed:
                raise Refused(
                    f"It is not installed, and --offline forbids fetching it from {CHANNEL}. "
                    "Put an install on PATH, or run once without --offline."
                )
            if not self.installed:
                say(
                    f"Installing {self.package} from {CHANNEL} into {self.prefix} "
                    "(--offline forbids it)"
                )
                self.install()
        except Refused as refusal:
            return self.stack().but(fault=str(refusal))
        return self.stack()

    def install(self) -> None:
        with locked(self.prefix):
            if self.installed:
                return
            shutil.rmtree(self.prefix, ignore_errors=True)  # what an interrupted install left
            try:
                versions = asyncio.run(
                    asyncio.wait_for(fetch(self.pins, self.prefix), INSTALL_SECONDS)
                )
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
    return {record.name.normalized: str(record.version) for record in records}
