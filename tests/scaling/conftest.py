import os
from pathlib import Path

import pytest
from scaling.command import main


@pytest.fixture
def command(capfd):
    """Calls benchmarks/weak-scaling, and returns its exit status, output and errors."""
    def call(name, *words):
        build = ["--build", Path(os.environ["COFEM"]).parent] if name in ("run", "slurm") else []
        try:
            status = main([str(word) for word in (name, *build, *words)])
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()
    return call
