#!/bin/sh
# Installs the C library from the build folder $1, moves the installation, and builds both examples
# against it through pkg-config and through CMake.
set -eu

examples=$(cd "$(dirname "$0")/../examples" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$1" --prefix "$work/installed" >/dev/null
cd "$work"
mv installed moved
export TILEWRIGHT_CACHE_DIR="$work/cache" PATH="$work/moved/bin:$PATH"

fail() {
    echo "install check failed: $1" >&2
    exit 1
}

tilewright doctor || fail "the doctor's kernel did not run"
TILEWRIGHT_SIMULATE=sm_90 tilewright doctor || fail "the simulator did not run"

echo "Building through pkg-config"
PKG_CONFIG_PATH=$(dirname "$(find "$work/moved" -name tilewright.pc)")
export PKG_CONFIG_PATH
[ "$(tilewright --version)" = "Tilewright $(pkg-config --modversion tilewright)" ] ||
    fail "the command and pkg-config disagree on the version"
cc -o launch "$examples/launch.c" $(pkg-config --cflags --libs tilewright)
LD_LIBRARY_PATH=$(pkg-config --variable=libdir tilewright) ./launch
tilewright compile "$examples/precompiled/kernels.py" -k axpy -s '*fp32, *fp32, fp32, i32, 1024'
for flags in "$(pkg-config --cflags --libs tilewright-runtime)" "$(tilewright flags)"; do
    cc -o precompiled -I. "$examples/precompiled/main.c" axpy.o $flags
    ./precompiled
    if { nm precompiled && readelf -d precompiled; } | grep -E 'LLVM|libtilewright|stdc\+\+'; then
        fail "a program built ahead of time holds a compiler"
    fi
done

echo "Building through CMake"
mkdir project
cat >project/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.20)
project(user LANGUAGES C)
find_package(Tilewright REQUIRED)
add_executable(launch ${EXAMPLES}/launch.c)
target_link_libraries(launch PRIVATE Tilewright::tilewright)
add_subdirectory(${EXAMPLES}/precompiled precompiled)
END
cmake -G Ninja --log-level=WARNING -S project -B built -DEXAMPLES="$examples" \
    -DCMAKE_PREFIX_PATH="$work/moved"
cmake --build built
built/launch
built/precompiled/precompiled
