import os
import subprocess
import sys

from l2atlas import paths


def test_the_library_the_command_and_makespan_on_a_synthetic_gpu(tmp_path):
    """In a process of its own, since the stand-in for CuPy must be the first to be imported."""
    environment = {k: v for k, v in os.environ.items() if k != "CUDA_VISIBLE_DEVICES"} | {
        "PYTHONPATH": str(paths.ROOT / "tests" / "fake_gpu"),
        "XDG_CACHE_HOME": str(tmp_path),
    }
    command = [sys.executable, "-m", "pytest", "-q", "tests/placement/on_synthetic.py"]
    done = subprocess.run(command, cwd=paths.ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
