#!/usr/bin/env bash
# The AArch64 fiber switch: cross-built, and run under emulation.
# shellcheck source=.ci/common.sh
. "$(dirname "$0")/../common.sh"

sysroot=$work/arm64
libraries=$sysroot/usr/lib/aarch64-linux-gnu

# With package lists of its own, so that the machine's architectures and packages stay as they are.
unpack_libraries() (
    local state=$work/arm64-apt package
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none
        -o Dir::State="$state" -o Dir::State::status=/dev/null -o Dir::Cache="$state")
    rm -rf "$state" "$sysroot"
    mkdir -p "$state/lists/partial"
    cd "$state"
    "${apt[@]}" update || echo "Could not update every package list."
    "${apt[@]}" download libck0 libck-dev '^libuv1(t64)?$' libuv1-dev libxxhash0 libxxhash-dev
    for package in *.deb; do
        dpkg -x "$package" root
    done
    mv root "$sysroot"
    rm -rf "$state"
)

if [[ $(uname -m) == aarch64 ]]; then
    echo "This machine is AArch64, so the other stages test its switch."
    exit
fi

need gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
[[ -d $sysroot ]] || unpack_libraries

# Only the sysroot is searched, so an optional library of this machine counts as missing.
pkg_config_paths="PKG_CONFIG_SYSROOT_DIR=$sysroot PKG_CONFIG_LIBDIR=$libraries/pkgconfig"
configure_in aarch64 --host=aarch64-linux-gnu --disable-static CFLAGS=-O1 \
    CPPFLAGS="-isystem $sysroot/usr/include" LDFLAGS="-L$libraries -Wl,-rpath-link,$libraries" \
    PKG_CONFIG="env -u PKG_CONFIG_PATH $pkg_config_paths pkg-config"

export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu QEMU_SET_ENV=LD_LIBRARY_PATH=$libraries
TEST_WRAPPER=qemu-aarch64 make_in aarch64 check-portable
