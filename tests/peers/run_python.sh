#!/usr/bin/env bash
# Runs a Python test with $CREDENCE_PYTHON, or else python3.
python=${CREDENCE_PYTHON:-python3}
if ! command -v "$python" >/dev/null; then
  echo "SKIPPED: there is no $python"
  exit 77
fi
exec "$python" "$@"
