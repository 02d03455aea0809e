"""Has Tilewright stand in once this process imports `triton`; other processes load nothing."""

import sys


class _FirstImport:
    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name != "triton":
            return None
        import importlib.util

        ours = importlib.util.find_spec("tilewright")
        # Without an origin it is only a folder of that name, such as a checkout.
        if ours is None or ours.origin is None:
            return None
        return importlib.util.spec_from_file_location(name, ours.origin, loader=self)  # type: ignore[arg-type]

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, placeholder: object) -> None:
        from tilewright._standin import take_over

        take_over()


sys.meta_path.insert(0, _FirstImport())  # type: ignore[arg-type]
