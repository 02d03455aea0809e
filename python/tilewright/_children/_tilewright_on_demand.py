"""Has Tilewright stand in once this process imports `triton`, and adapt PyTorch once it imports
`torch`. Other processes load nothing.
"""

import os
import sys


def _find_tilewright() -> str | None:
    import importlib.util

    ours = importlib.util.find_spec("tilewright")
    # Without an origin it is only a folder of that name, such as a checkout.
    return None if ours is None else ours.origin


def _adapt_torch() -> None:
    if _find_tilewright() is not None:
        from tilewright._standin import CUDA_AS_CPU_VARIABLE, adapt_torch

        adapt_torch(cuda_as_cpu=CUDA_AS_CPU_VARIABLE in os.environ)


class _FirstImport:
    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name != "triton":
            return None
        import importlib.util

        origin = _find_tilewright()
        if origin is None:
            return None
        return importlib.util.spec_from_file_location(name, origin, loader=self)  # type: ignore[arg-type]

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, placeholder: object) -> None:
        from tilewright._standin import take_over

        take_over()


sys.meta_path.insert(0, _FirstImport())  # type: ignore[arg-type]
__import__("_tilewright_after_import").after_import("torch", _adapt_torch)
