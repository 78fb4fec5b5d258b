import os
import re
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
    assert "%" not in done.stderr


def test_a_long_compile_shows_its_progress(tmp_path):
    steps = range(8)
    program = tmp_path / "program.py"
    program.write_text(
        "import stalewise.cli.compile_notice as notice\n"
        "notice.announce_compiling()\n"
        f"notice._MANY_KERNELS = {len(steps)}\n"
        "from stalewise.simd.compiling import entry, kernel\n"
        + "".join(f"add_{n} = kernel(lambda x: x + {n})\n" for n in steps)
        + f"print(entry(lambda x: {' + '.join(f'add_{n}(x)' for n in steps)})(1))\n"
    )
    empty = os.environ | {"STALEWISE_CACHE": str(tmp_path), "TMPDIR": str(tmp_path)}
    done = subprocess.run([sys.executable, program], capture_output=True, text=True, env=empty)
    assert done.stdout == "36\n", done.stderr
    assert re.findall(r"Compiled (\d+)%", done.stderr) == ["30", "50", "80", "100"]
