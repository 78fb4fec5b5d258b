import subprocess
import sys

PROGRAM = """
from stalewise.cli.compile_notice import announce_compiling
announce_compiling()
import numba, stalewise.simd
for _ in range(2):
    numba.njit(lambda: 1)()
"""


def test_compiling_is_announced_once():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.stderr.count("Compiling for this machine") == 1, done.stderr
