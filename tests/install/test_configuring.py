"""A PETSc that cannot work is refused before anything is compiled."""
import os
import subprocess
from pathlib import Path

import pytest
from installation import ROOT


@pytest.mark.parametrize("macros, words", [
    (["PETSC_USE_COMPLEX", "PETSC_USE_REAL_DOUBLE"], "has complex scalars"),
    (["PETSC_USE_REAL_SINGLE"], "is not in double precision"),
])
def test_refuses(tmp_path: Path, macros: list[str], words: str) -> None:
    (tmp_path / "petscconf.h").write_text("".join(f"#define {macro} 1\n" for macro in macros))
    (tmp_path / "PETSc.pc").write_text(
        f"libdir={tmp_path}\nName: PETSc\nDescription: Made up\nVersion: 3.20.0\nCflags: -I{tmp_path}\n")
    search_path = f"{tmp_path}:{os.environ.get('PKG_CONFIG_PATH', '')}".rstrip(":")
    done = subprocess.run(["meson", "setup", tmp_path / "build", ROOT], capture_output=True, text=True,
                          env=os.environ | {"PKG_CONFIG_PATH": search_path, "CFLAGS": "", "CPPFLAGS": ""})
    assert done.returncode and f"The PETSc in {tmp_path} {words}" in done.stdout
