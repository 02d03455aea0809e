"""The version of a package: X.Y.Z on a version tag, and X.Y.Z+gitHASH elsewhere.

It is the rule of `tilewright release version`, for builds that must not need that command first.
pyproject.toml names this module as the provider of its version.
"""

import email
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Gives the version to a copy of the source that git does not know.
VARIABLE = "TILEWRIGHT_BUILD_VERSION"


def _git(*words: str) -> str:
    """Empty unless the source is a checkout of its own."""
    if not (ROOT / ".git").exists():
        return ""
    try:
        return subprocess.check_output(["git", *words], cwd=ROOT, text=True).strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def release_number() -> str:
    text = (ROOT / "CMakeLists.txt").read_text(encoding="utf-8")
    return str(re.findall(r"project\(tilewright VERSION ([0-9.]+)", text)[0])


def development_version() -> str:
    commit = _git("rev-parse", "HEAD")
    return release_number() + (f"+git{commit[:8]}" if commit else "+unknown")


def source_version() -> str:
    if os.environ.get(VARIABLE):
        return os.environ[VARIABLE]
    if (ROOT / "PKG-INFO").exists():
        return str(email.message_from_bytes((ROOT / "PKG-INFO").read_bytes())["Version"])
    number = release_number()
    is_tagged = _git("tag", "--points-at", "HEAD", "--list", f"v{number}", f"v{number}[!0-9]*")
    return number if is_tagged else development_version()


def dynamic_metadata(
    settings: Mapping[str, object], project: Mapping[str, object]
) -> dict[str, str]:
    return {"version": source_version()}
