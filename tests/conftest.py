import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# As the command does: idle BLAS threads spin, on cores that the other tests need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, with the reference answers in `../reference`."""
    folder = Path(os.environ.get("VEILMINE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("set VEILMINE_DATA to the folder of public data sets")
    return folder


@pytest.fixture(scope="session")
def veilmine():
    """Runs the real command, and checks its exit code."""

    def run(*arguments, exits=0, **options):
        command = [Path(sys.executable).with_name("veilmine"), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=280, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == exits, done.stdout + done.stderr
        return done

    return run
