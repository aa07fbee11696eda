"""Recomputes the inlined polynomials with mpmath, and compares the library's tables with them."""

import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path

if importlib.util.find_spec("mpmath") is None:
    print(f"SKIPPED: {sys.executable} has no mpmath")
    sys.exit(77)

ROOT = Path(__file__).resolve().parents[2]
CHECK = [sys.executable, str(ROOT / "tools/polynomial_tables.py"), "--check"]

subprocess.run(CHECK, check=True)

# The check must notice a change of one ulp.
RIGHT, WRONG = "0.1666666666666667,", "0.16666666666666674,"
with tempfile.TemporaryDirectory() as folder:
    altered = Path(folder, "tables.hpp")
    text = (ROOT / "compiler/native/math/polynomial_tables.hpp").read_text()
    altered.write_text(text.replace(RIGHT, WRONG))
    result = subprocess.run([*CHECK, str(altered)], capture_output=True, text=True)
    assert result.returncode == 1 and WRONG in result.stdout, result
