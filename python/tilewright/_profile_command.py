"""The option --profile of `python -m tilewright`."""

import atexit
import os
import sys
from pathlib import Path

from .profiling import Profile


def _finish(profile: Profile, folder: Path | None, process: int) -> None:
    if os.getpid() != process:
        return
    profile._stop()
    if sys.stdout and not sys.stdout.closed:
        sys.stdout.flush()
    print(profile, file=sys.stderr)
    if folder is None:
        return
    try:
        (folder / "table.txt").write_text(profile.table(), encoding="utf-8")
        (folder / "report.txt").write_text(profile.report(), encoding="utf-8")
        profile.save_trace(folder / "trace.json")
        profile.save_roofline(folder / "roofline.svg")
    except OSError as error:
        print(f"tilewright: cannot save the profile: {error}", file=sys.stderr)


def profile_until_exit(folder_name: str | None) -> None:
    """A folder that cannot be made is an OSError now, and not after the program has run."""
    folder = None if folder_name is None else Path(folder_name).absolute()
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
    atexit.register(_finish, Profile().__enter__(), folder, os.getpid())
