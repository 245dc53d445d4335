import os
import subprocess
import sys
from pathlib import Path


def test_no_forgery_makes_a_kernel_leave_its_arrays(tmp_path):
    """Kernels skip bounds checks, so this compiles them afresh with the checks on."""
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0", "NUMBA_CACHE_DIR": str(tmp_path)}
    run = subprocess.run(
        [sys.executable, "-m", "support.forgery"],
        cwd=Path(__file__).parents[1],
        env=os.environ | checked | {"FACETMINE_KERNEL_DIR": ""},
        capture_output=True,
        text=True,
    )
    assert run.stdout == "300 windows mined\n", run.stderr
