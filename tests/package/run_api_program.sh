#!/usr/bin/env bash
# Builds one of the programs that fix the public interface through pkg-config, and runs it.
set -euo pipefail
program=$1 shared=$2 prefix=$3 compiler=$4 plugin=${CREDENCE_PJRT_PLUGIN:-${6:-}}
if [[ ! -f $shared/api/$program.cpp ]]; then
  echo "SKIPPED: there is no $shared/api/$program.cpp"
  exit 77
fi
if [[ $program == accelerator && ! -f $plugin ]]; then
  echo "SKIPPED: there is no PJRT plugin. Run ./dev accelerator."
  exit 77
fi
read -ra flags <<<"$5 $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs credence)"
"$compiler" -std=c++20 -O2 -Wall -Wextra -Werror \
  "$shared/api/$program.cpp" -o "api_$program" "${flags[@]}"
rm -rf "out_$program"
mkdir "out_$program"
"./api_$program" "$shared" "out_$program" ${plugin:+"$plugin"}
