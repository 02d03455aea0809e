"""The memory of "cuda" is the machine's, and what is allocated is what the process has resident."""

import collections
import contextlib


def _read_bytes(path: str, field: str) -> int:
    with open(path, "rb") as file:
        fields = dict(line.split(b":", 1) for line in file)
    return 1024 * int(fields[field.encode()].split()[0])


def in_use(device: object = None) -> int:
    return _read_bytes("/proc/self/status", "VmRSS")


def peak(device: object = None) -> int:
    return _read_bytes("/proc/self/status", "VmHWM")


def reset_peak(device: object = None) -> None:
    # Some sandboxes forbid this, and then the peak is that of the whole run.
    with contextlib.suppress(OSError), open("/proc/self/clear_refs", "w") as file:
        file.write("5")


def free_and_total(device: object = None) -> tuple[int, int]:
    return _read_bytes("/proc/meminfo", "MemAvailable"), _read_bytes("/proc/meminfo", "MemTotal")


def statistics(device: object = None) -> dict[str, int]:
    """Counters that only CUDA's allocator keeps read as zero."""
    counters: dict[str, int] = collections.defaultdict(int)
    for when, size in (("current", in_use()), ("peak", peak())):
        for kind in ("active", "allocated", "requested", "reserved"):
            counters[f"{kind}_bytes.all.{when}"] = size
    return counters


def summary(device: object = None, abbreviated: bool = False) -> str:
    return f"Resident memory of this process: {in_use() >> 20} MiB, {peak() >> 20} MiB at its peak"
