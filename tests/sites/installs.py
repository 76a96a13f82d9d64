"""Libraries and compilers that sites have, installed once into the cache."""

import asyncio
import shutil
import subprocess
import sys
from importlib.metadata import distributions

from pgasbench.base.files import locked
from pgasbench.base.paths import cache_folder, fingerprint
from pgasbench.stacks.conda import INSTALL_SECONDS, fetch


def from_conda(package, versions):
    """The prefix, and the version that the package manager says it holds."""

    def install(prefix):
        fetching = fetch([f"{package} {versions}"], prefix)
        return asyncio.run(asyncio.wait_for(fetching, INSTALL_SECONDS))[package]

    return _once(f"{package}-{fingerprint(versions)}", install)


def from_pypi(*packages):
    def install(prefix):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--ignore-installed"]
        subprocess.run([*pip, "--prefix", prefix, *packages], check=True, timeout=INSTALL_SECONDS)
        folders = list(map(str, prefix.glob("lib*/python*/site-packages")))
        return next(iter(distributions(name=packages[0], path=folders))).version

    return _once(packages[0], install)


def _once(name, install):
    prefix = cache_folder() / "sites" / name
    version = prefix / "version"
    with locked(prefix):
        if not version.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            version.write_text(install(prefix))
    return prefix, version.read_text()
