#!/usr/bin/env bash
# Usage: accelerator.sh SCENARIO ACCELERATOR_WORKER CPU_PLUGIN OTHER_PLUGIN
set -euo pipefail
scenario=$1 worker=$2 plugin=${CREDENCE_PJRT_PLUGIN:-$3} other=$4
if [[ ! -f $plugin ]]; then
  echo "SKIPPED: there is no PJRT plugin. Run ./dev accelerator."
  exit 77
fi
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

case $scenario in
  killed)
    status=0
    "$worker" "$plugin" die "$folder" || status=$?
    ((status == 137))
    "$worker" "$plugin" resume "$folder"
    ;;
  memory)
    "$worker" "$plugin" memory "$folder"
    ;;
  versions)
    export REAL_PLUGIN=$plugin
    CLAIMED_VERSION="0 120" "$worker" "$other" run "$folder"
    for version in "0 40" "1 70"; do
      output=$(CLAIMED_VERSION=$version "$worker" "$other" run "$folder" 2>&1) && exit 1
      [[ $output == *"has version ${version/ /.} "* ]]
    done
    ;;
esac
