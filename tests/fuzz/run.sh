#!/usr/bin/env bash
# Runs libFuzzer on the readers of each format. Usage: run.sh BUILD_FOLDER SECONDS [FORMAT...]
# The sources that read files are compiled again with coverage and sanitizers; the rest is linked.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
library=$PWD/$1 work=$1/fuzz seconds=$2
formats=("${@:3}")
((${#formats[@]} > 0)) || formats=(csv json npy safetensors stancsv formula)
cores=$(getconf _NPROCESSORS_ONLN)
sanitizers='-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all'

mkdir -p "$work"
export library work seconds sanitizers
compile() {
  ccache clang++-19 -std=c++20 -O1 -g1 -w -D_GLIBCXX_ASSERTIONS -I. -I"$library/include" \
    $sanitizers -c "$1" -o "$work/${1//\//_}.o"
}
fuzz() {
  local corpus=$work/$1 log=$work/$1.log
  mkdir -p "$corpus"
  find tests/fuzz/seeds tests/formats -name "*.$1" -exec cp {} "$corpus" \;
  if CREDENCE_FORMAT=$1 "$work/readers" "$corpus" -max_total_time="$seconds" -timeout=10 \
    -rss_limit_mb=2048 -malloc_limit_mb=512 -artifact_prefix="$work/$1-" &>"$log"; then
    echo "$1: $(tail -n 1 "$log")"
  else
    grep -v -e NEW -e REDUCE "$log" | tail -n 60
    return 1
  fi
}
export -f compile fuzz

printf '%s\n' tests/fuzz/readers.cpp io/table/*.cpp regression/formula/*.cpp \
  regression/design.cpp regression/model/{predictor,regression_model,response}.cpp \
  io/files/{encoding,input_file}.cpp \
  io/formats/{elements,json,npy,safetensors,stan_output,stored}.cpp graph/checkpoint.cpp \
  inference/fit/{axis,fit,fit_file,labels,read_stan_csv}.cpp \
  flows/{flow_file,registry,detail/network_kinds}.cpp train/data/dataset_sources.cpp |
  xargs -n 1 -P "$cores" bash -c 'compile "$1"' _
clang++-19 $sanitizers "$work"/*.o -o "$work/readers" -L"$library" -Wl,-rpath,"$library" \
  -lcredence -lfmt
printf '%s\n' "${formats[@]}" | xargs -n 1 -P "$cores" bash -c 'fuzz "$1"' _
