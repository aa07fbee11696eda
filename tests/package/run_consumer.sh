#!/usr/bin/env bash
# Builds the consumer through pkg-config, and runs it.
# Usage: run_consumer.sh SCENARIO BUILD_FOLDER PREFIX COMPILER FLAGS
set -euo pipefail
scenario=$1 build=$2 prefix=$3 compiler=$4 flags=$5 launcher=()
source=$(dirname "${BASH_SOURCE[0]}")/consumer/consumer.cpp

skip() {
  echo "SKIPPED: $1"
  exit 77
}
require() { type "$@" &>/dev/null || skip "this needs $*"; }

[[ $scenario == eigen || $flags != *-fsanitize* ]] || skip "this needs a build without sanitizers"
case $scenario in
  clang)
    compiler=clang++-19
    require $compiler
    ;;
  eigen) flags+=" -O2 -march=native -Wno-maybe-uninitialized -DWITH_EIGEN $(pkg-config --cflags eigen3 | sed 's/-I/-isystem /')" ;;
  oldest_cpu)
    launcher=(qemu-x86_64 -cpu qemu64)
    require "${launcher[0]}"
    ;;
  deb)
    require dpkg-shlibdeps file
    rm -rf deb
    cpack --config "$build/CPackConfig.cmake" -B deb
    dpkg-deb --field deb/*.deb Depends | grep libopenblas
    dpkg-deb --extract deb/*.deb deb/root
    prefix=$PWD/deb/root/usr
    ;;
esac
read -ra all <<<"$flags $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs credence)"
"$compiler" -std=c++20 -Wall -Wextra -Werror "$source" -o "consumer_$scenario" "${all[@]}"
"${launcher[@]}" "./consumer_$scenario"
