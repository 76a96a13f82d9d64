"""Create a virtual environment that has pip, also where Python comes without ensurepip.

Debian and Ubuntu move ensurepip into a package that only root can install. There, any other pip
of this Python installs one into the environment.
"""

import importlib.util
import subprocess
import sys
import venv
from pathlib import Path


def main(folder: Path) -> None:
    has_ensurepip = importlib.util.find_spec("ensurepip") is not None
    if not has_ensurepip and importlib.util.find_spec("pip") is None:
        sys.exit(
            "This Python has neither ensurepip nor pip. Install python3-venv, or pip for your own "
            "user as its manual describes, or name another Python: make PYTHON=python3.12"
        )
    venv.create(folder, with_pip=has_ensurepip, symlinks=True)
    if not has_ensurepip:
        inside = str(folder / "bin" / "python")
        where = [inside, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"]
        packages = subprocess.check_output(where, text=True).strip()
        install = ["install", "--quiet", "--target", packages, "pip"]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
