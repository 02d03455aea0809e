"""examples/flag_gems_on_cpu.py, against a package with just the parts of FlagGems it touches."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.cpu_only

ROOT = Path(__file__).parents[2]

PROFILE = """
from types import SimpleNamespace

vendor_info = SimpleNamespace(device_name="cuda", tle_enabled=True)
ARCH_MAP = {"8": "ampere"}
"""

PROGRAM = """
import flag_gems_on_cpu
import _nvidia, torch

assert _nvidia.vendor_info.device_name == "cpu" and not hasattr(_nvidia, "ARCH_MAP")
assert torch.cpu.get_device_properties("cpu").multi_processor_count >= 1

generator = torch.cpu.default_generators[torch.cpu.current_device()]
torch.manual_seed(7)
state = generator.get_state()
state.view(torch.int64)[1] += 4
generator.set_state(state)
assert generator.get_state().view(torch.int64).tolist() == [7, 4]
torch.manual_seed(9)
assert generator.get_state().view(torch.int64).tolist() == [9, 0]
"""


def test_the_default_profile_is_pointed_at_the_cpu(tmp_path):
    profiles = tmp_path / "flag_gems" / "runtime" / "backend"
    profiles.mkdir(parents=True)
    (tmp_path / "flag_gems" / "__init__.py").touch()
    (profiles / "_nvidia.py").write_text(PROFILE)
    path = os.pathsep.join(map(str, [ROOT / "python", ROOT / "examples", tmp_path]))
    subprocess.run(
        [sys.executable, "-c", PROGRAM], env={**os.environ, "PYTHONPATH": path}, check=True
    )
