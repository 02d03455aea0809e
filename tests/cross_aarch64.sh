#!/bin/sh
# Cross-builds the whole library for AArch64 in the folder $1, with Debian's LLVM for that processor,
# and compiles and runs kernels with it under qemu-user.
set -eu

checkout=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$1"
cd "$1"
build=$PWD
root=$build/root
llvm=$root/usr/lib/llvm-14

# With package lists of its own, apt fetches another processor's packages and installs nothing.
apt_arm64() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root \
        -o Dir::State::Lists="$build/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$build/apt" "$@"
}

if [ ! -e "$root/unpacked" ]; then
    mkdir -p apt/partial
    apt_arm64 update || true
    apt_arm64 download llvm-14 llvm-14-dev libtinfo6 libz3-4 zlib1g
    for package in ./*.deb; do
        dpkg-deb --extract "$package" "$root"
        rm "$package"
    done
    touch "$root/unpacked"
fi

libraries=$root/lib/aarch64-linux-gnu
export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
export QEMU_SET_ENV="LD_LIBRARY_PATH=$libraries:$root/usr/lib/aarch64-linux-gnu"
cat >llvm-config <<END
#!/bin/sh
exec qemu-aarch64 "$llvm/bin/llvm-config" "\$@"
END
chmod +x llvm-config

cmake -G Ninja --log-level=WARNING -S "$checkout" -B . -DCMAKE_SYSTEM_NAME=Linux \
    -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc \
    -DLLVM_CONFIG="$build/llvm-config" -DCMAKE_LIBRARY_PATH="$libraries" \
    -DCMAKE_EXE_LINKER_FLAGS="-Wl,-rpath-link,$libraries" \
    -DTILEWRIGHT_PYTHON=OFF -DTILEWRIGHT_TESTS=OFF
cmake --build . --target tilewright_command example_launch

export TILEWRIGHT_CACHE_DIR="$build/cache" TILEWRIGHT_CACHE_MB=0
qemu-aarch64 -cpu cortex-a76 bin/tilewright doctor
qemu-aarch64 -cpu cortex-a76 examples/launch
