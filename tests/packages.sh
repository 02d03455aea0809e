#!/bin/sh
# Installs each package in the folder $1 as users do, in a clean place of its own, and runs kernels.
set -eu

checkout=$(cd "$(dirname "$0")/.." && pwd)
packages=$(cd "$1" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

unset PYTHONPATH
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1

fail() {
    echo "package check failed: $1" >&2
    exit 1
}

create() {
    micromamba create --quiet --yes --override-channels -c conda-forge "$@"
}

# With no PATH, nothing of this machine's compilers or LLVM can be run.
alone() {
    env -i PATH=/nowhere TILEWRIGHT_CACHE_DIR="$(mktemp -d -p "$work")" "$@"
}

check_dependencies() {
    find "$1" -type f \( -name '_native*.so' -o -name 'libtilewright*.so*' -o -name tilewright \) \
        -exec readelf --dynamic {} + >needs 2>/dev/null || true # Python's command is a script.
    grep -q 'NEEDED.*libc\.so' needs || fail "$1 has no binary to examine"
    grep -E 'NEEDED.*(LLVM|json|c\+\+|cuda|tinfo)|PATH.*(\[|:)/' needs && status=0 || status=$?
    # Not `if grep`, to which a mistake in the pattern would look like no match.
    [ "$status" -eq 1 ] || fail "$1 needs something of the machine that built it"
}

check() {
    alone "$1/bin/tilewright" doctor || fail "the doctor's kernel did not run in $1"
    alone TILEWRIGHT_SIMULATE=sm_90 "$1/bin/tilewright" doctor | grep 'simulator and gave the right' ||
        fail "the simulator failed in $1"
    "$1/bin/tilewright" --version | grep -qF "Tilewright $version" || fail "$1 has another version"
    "$1/bin/tilewright" release --help >/dev/null || fail "$1 lacks the release command"
    [ -n "$(find "$1" -name LLVM.txt)" ] || fail "$1 lacks the licences"
    "$1/bin/tilewright" compile "$checkout/examples/precompiled/kernels.py" --kernel axpy \
        --signature '*fp32, *fp32, fp32, i32, 1024'
    cc -I. "$checkout/examples/precompiled/main.c" axpy.o $("$1/bin/tilewright" flags)
    ./a.out || fail "a kernel compiled ahead of time by $1 failed"
    check_dependencies "$1"
}

check_python() {
    check "$1"
    alone "$1/bin/python" -m tilewright "$checkout/examples/demo.py" --small ||
        fail "the demo failed in $1"
    alone TILEWRIGHT_SIMULATE=sm_80 \
        "$1/bin/python" -m tilewright "$checkout/examples/demo.py" --small ||
        fail "the demo failed in the simulator in $1"
}

(cd "$packages" && sha256sum --strict --check SHA256SUMS)
version=$(basename "$packages"/tilewright-[0-9]*.tar.gz .tar.gz)
version=${version#tilewright-}

for python in 3.11 3.13; do
    echo "Installing the wheel for Python $python"
    create --prefix "$work/wheel-$python" "python=$python" pip
    "wheel-$python/bin/python" -m pip install --root-user-action=ignore \
        -r "$checkout/requirements/demo.txt" \
        "$packages/tilewright-$version-cp311-abi3-manylinux_2_28_$(uname -m).whl"
    check_python "$work/wheel-$python"
done

echo "Installing the conda package"
create --prefix "$work/indexer" conda-index
subdir=$(uname -m | sed 's/^x86_64$/64/; s/^/linux-/')
mkdir -p "channel/$subdir"
cp "$packages"/*.conda "channel/$subdir"
indexer/bin/python -m conda_index channel
create --prefix "$work/conda" -c "$work/channel" --no-channel-priority "tilewright==$version" numpy
check_python "$work/conda"

echo "Unpacking the C archive"
mkdir c
tar -xzf "$packages/tilewright-c-$version-linux-$(uname -m).tar.gz" -C c --strip-components=1
check "$work/c"
cc -o launch "$checkout/examples/launch.c" -Ic/include -Lc/lib -ltilewright
alone LD_LIBRARY_PATH=c/lib ./launch || fail "a program linked with the C archive failed"
echo "Every package of $version works"
