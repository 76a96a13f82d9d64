"""Create a virtual environment that has pip, also where Python comes without ensurepip.

Debian and Ubuntu move ensurepip into a package that only root can install. There, pip installs
itself from its own wheel, which is fetched from the package index.
"""

import hashlib
import importlib.util
import os
import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

PIP_WHEEL = "pip-25.2-py3-none-any.whl"
PIP_SHA256 = "6d67a2b4e7f14d8b31b8b52648866fa717f45a1eb70e83002f4331d07e953717"


def fetch(url: str) -> bytes:
    with urlopen(url, timeout=60) as response:
        return bytes(response.read())


def fetch_pip() -> bytes:
    index = os.environ.get("PIP_INDEX_URL", "https://pypi.org/simple")
    page = f"{index.rstrip('/')}/pip/"
    link = re.search(rf'href="([^"]*{re.escape(PIP_WHEEL)})', fetch(page).decode())
    if link is None:
        raise OSError(f"the index does not offer {PIP_WHEEL}")
    wheel = fetch(urljoin(page, link[1]))
    if hashlib.sha256(wheel).hexdigest() != PIP_SHA256:
        raise OSError(f"{PIP_WHEEL} has the wrong checksum")
    return wheel


def main(folder: Path) -> None:
    has_ensurepip = importlib.util.find_spec("ensurepip") is not None
    venv.create(folder, with_pip=has_ensurepip, symlinks=True)
    if has_ensurepip:
        return
    with tempfile.TemporaryDirectory() as scratch:
        wheel = Path(scratch, PIP_WHEEL)
        try:
            wheel.write_bytes(fetch_pip())
        except OSError as error:
            sys.exit(
                f"This Python has no ensurepip, and fetching pip failed: {error}. "
                "Install python3-venv, or name another Python: make PYTHON=python3.12"
            )
        install = ["install", "--quiet", "--no-index", str(wheel)]
        subprocess.run([folder / "bin" / "python", wheel / "pip", *install], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
