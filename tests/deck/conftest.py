import json
import os
import resource
import subprocess

import pytest

pytest.register_assert_rewrite("harness")


def limit_memory():
    if "COFEM_SANITIZER" not in os.environ:  # which reserves terabytes
        resource.setrlimit(resource.RLIMIT_DATA, (360 << 20, 360 << 20))


@pytest.fixture
def parse(tmp_path):
    """Gives what the parser makes of a deck, or with `refused` its message. It has 360 MB for its data."""
    def run(text, refused=False, program="DESCRIBE"):
        if text is not None:
            (tmp_path / "job.inp").write_bytes(text if isinstance(text, bytes) else text.encode())
        done = subprocess.run([os.environ[program], tmp_path / "job.inp"], capture_output=True, timeout=60,
                              encoding="utf-8", errors="replace",
                              preexec_fn=limit_memory)
        assert done.returncode == (2 if refused else 0), done.stdout
        return done.stdout.replace(f"{tmp_path}/", "") if refused else json.loads(done.stdout)
    return run
