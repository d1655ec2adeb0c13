import os
import subprocess
import sys

LOOP = """
import sys
import numpy as np
from veilmine.compiled import bit_count, compiled

@compiled
def bits(words, extra) -> int:
    for line in range(len(words)):
        extra += bit_count(words[line, COLUMN])
    return extra

print(bits(np.array([[1, 7], [3, 2**64 - 1]], dtype=np.uint64), -100), "numba" in sys.modules)
"""


def test_a_loop_is_compiled_once_and_again_after_damage_or_an_edit(tmp_path):
    def run(column):
        (script := tmp_path / "loop.py").write_text(LOOP.replace("COLUMN", str(column)))
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, script], env=environment, text=True).split()

    assert [run(0), run(0)] == [["-97", "True"], ["-97", "False"]]
    (kept,) = (tmp_path / "cache").iterdir()
    kept.write_bytes(kept.read_bytes()[:100])
    assert [run(0), run(1)] == [["-97", "True"], ["-33", "True"]]
