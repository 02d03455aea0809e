#!/bin/sh
# Installs whichever of the named Debian packages are missing.
set -eu

# Elsewhere the user installs the tools, and CMake names any that it cannot find.
if [ -n "${NO_APT:-}" ] || ! command -v apt-get >/dev/null; then
    exit 0
fi

missing=
for package in "$@"; do
    if ! dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed; then
        missing="$missing $package"
    fi
done
[ -n "$missing" ] || exit 0

as_root=
if [ "$(id -u)" -ne 0 ]; then
    if ! command -v sudo >/dev/null; then
        echo "Some packages are missing. As root, run: apt-get install$missing" >&2
        exit 1
    fi
    as_root=sudo
fi

echo "Installing system packages with ${as_root:+sudo }apt-get:$missing (NO_APT=1 skips this)"
# One unreachable source fails the update, though the others may well have all that we need.
$as_root apt-get update -qq || true
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
