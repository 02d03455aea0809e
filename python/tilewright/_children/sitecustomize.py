"""Starts every child of `python -m tilewright`, which puts this folder on PYTHONPATH.

The child may be any version of Python, so this file keeps to syntax that all of them accept.
"""

import os
import sys

if sys.hexversion >= 0x030B0000:
    __import__("_tilewright_on_demand")

# Python runs only the first sitecustomize on the path, so run the one that this file hides.
_folder = os.path.dirname(os.path.abspath(__file__))
_places = [item for item in enumerate(sys.path) if os.path.abspath(item[1]) == _folder]
for _index, _entry in reversed(_places):
    del sys.path[_index]
_this_module = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as _error:
    if getattr(_error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this_module)
    for _index, _entry in _places:
        sys.path.insert(_index, _entry)
