"""Points FlagGems' generic Triton kernels at CPU tensors. Import it before `flag_gems`.

FlagGems' own CPU profile hands most operators back to PyTorch. This takes its default profile,
which hands back none, and changes the device. docs/libraries.md has the commands.
"""

import importlib
import importlib.util
import os
import sys
from pathlib import Path

import torch

import tilewright


class PhiloxGenerator:
    """Holds a seed and an offset, which is what FlagGems expects of a generator's state."""

    def __init__(self) -> None:
        self.manual_seed(torch.initial_seed())

    def manual_seed(self, seed: int) -> None:
        self._state = [seed % 2**63, 0]

    def get_state(self) -> torch.Tensor:
        return torch.tensor(self._state).view(torch.uint8)

    def set_state(self, state: torch.Tensor) -> None:
        self._state = state.view(torch.int64).tolist()


def add_device_functions() -> None:
    """FlagGems asks `torch.cpu` for what only `torch.cuda` has."""
    for name in ("get_device_capability", "get_device_name", "get_device_properties"):
        setattr(torch.cpu, name, getattr(torch.cuda, name))
    generator = PhiloxGenerator()
    torch.cpu.default_generators = {"cpu": generator}
    # `torch.manual_seed` passes each seed on to this function.
    seed_others = torch.cuda.manual_seed_all

    def manual_seed_all(seed: int) -> None:
        seed_others(seed)
        generator.manual_seed(seed)

    torch.cuda.manual_seed_all = manual_seed_all


def retarget_default_profile() -> None:
    if "flag_gems" in sys.modules:
        raise ImportError("import flag_gems_on_cpu before flag_gems, which has chosen its device")
    package = importlib.util.find_spec("flag_gems")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("FlagGems is not installed", name="flag_gems")
    os.environ["GEMS_VENDOR"] = "nvidia"
    # FlagGems imports its profiles as top-level modules from this folder.
    sys.path.append(str(Path(package.origin).parent / "runtime" / "backend"))
    profile = importlib.import_module("_nvidia")
    profile.vendor_info.device_name = "cpu"
    profile.vendor_info.tle_enabled = False
    del profile.ARCH_MAP  # the kernels for particular GPUs


tilewright.install(cuda_as_cpu=True)
retarget_default_profile()
add_device_functions()
