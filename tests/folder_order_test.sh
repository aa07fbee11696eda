#!/usr/bin/env bash
# The check of the folder order accepts a tree that follows it, and refuses each way to break it.
set -euo pipefail
check=$1
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
mkdir -p "$root"/credence/{tensor,io}
echo '#include <credence/tensor/tensor.hpp>' >"$root/credence/io/json.hpp"
"$check" "$root"

refuses() {
  mkdir -p "$(dirname "$root/credence/$1")"
  echo "#include $2" >"$root/credence/$1"
  if "$check" "$root" 2>/dev/null; then
    echo "accepted $2 in $1"
    exit 1
  fi
  rm "$root/credence/$1"
}
refuses tensor/a.cpp '<credence/io/json.hpp>'
refuses tensor/a.cpp '"../io/json.hpp"'
refuses io/a.hpp '<fmt/core.h>'
refuses io/a.hpp '<credence/tensor/detail/fail.hpp>'
refuses extras/a.cpp '<vector>'
