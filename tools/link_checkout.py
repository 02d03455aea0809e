"""Makes the running virtual environment import the package in this checkout."""

import os
import sysconfig
from pathlib import Path

packages = Path(sysconfig.get_path("purelib"))
sources = Path(__file__).resolve().parents[1] / "python"
# Relative, so that it survives a move of the checkout.
(packages / "tilewright-checkout.pth").write_text(f"{os.path.relpath(sources, packages)}\n")
