"""What the library shows to its users, and what it asks of them."""
import re
from pathlib import Path

import pytest
from installation import ROOT, Installation, dynamic_entries, output, symbols

PUBLIC = sorted(path.name for path in (ROOT / "core/include").iterdir())


def test_exports_are_the_released_ones(installed: Installation) -> None:
    """A listed name must stay for as long as the soname does, so add one only with care."""
    listed = set(Path(__file__).with_name("exported_symbols.txt").read_text().split())
    assert symbols(installed.library, "--defined-only") == listed
    assert dynamic_entries(installed.library, "SONAME") == ["libcofem.so.0"]
    headers = "".join(path.read_text() for path in installed.includedir.iterdir())
    declared = re.findall(r"^COFEM_API [\w *]+?(\w+)\(", headers, re.MULTILINE)
    assert {*declared, "PetscDLLibraryRegister_cofem"} == listed


@pytest.mark.parametrize("folder", ["apps", "examples"])
def test_applications_include_only_public_headers(folder: str) -> None:
    sources = list((ROOT / folder).rglob("*.[ch]"))
    private = {path.name for place in ("core", "gpu_backend") for path in (ROOT / place).rglob("*.*h")} - set(PUBLIC)
    assert sources and private
    for source in sources:
        for mark, name in re.findall(r"^\s*#\s*include\s*(.)([^>\"\n]*)", source.read_text(), re.MULTILINE):
            if mark == '"':
                header = (ROOT / folder / name).resolve()
                assert header.is_file() and header.is_relative_to(ROOT / folder), f"{source} includes {name}"
            elif name != "petsc/private/hashmap.h":  # PETSc has its hash maps nowhere else
                assert mark == "<" and not re.search(r"private/|\.\.|^cu(da|sparse|blas)", name), f"{source}: {name}"
                assert Path(name).name not in private, f"{source} includes {name}"


def test_the_device_layer_stands_alone() -> None:
    """It includes only itself and the system's headers, so a library without PETSc or MPI can use it."""
    sources = list((ROOT / "core/device").glob("*.[ch]"))
    assert sources
    for source in sources:
        for mark, name in re.findall(r"^\s*#\s*include\s*(.)([^>\"\n]*)", source.read_text(), re.MULTILINE):
            ours = mark == '"' and re.fullmatch(r"device/\w+\.h", name)
            systems = mark == "<" and re.fullmatch(r"(sys/)?(?!petsc|mpi|cofem|cu)\w+\.h", name)
            assert ours or systems, f"{source} includes {name}"


def test_includes_point_one_way_inside_the_solver() -> None:
    """A folder includes only those above it in the manual's table. The solver knows neither meshes nor the plugin."""
    table = (ROOT / "docs/architecture.md").read_text().split("| Folder of `core/solver` |")[1].split("\n\n")[0]
    order = ["accounts", "events", *re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE), "solver"]
    order.insert(order.index("levels") + 1, "system")
    folder = ROOT / "core/solver"
    assert {path.stem for path in folder.iterdir() if path.name != "meson.build"} == set(order)
    for source in folder.rglob("*.[ch]"):
        below = order[:order.index(Path(source.relative_to(folder).parts[0]).stem) + 1]
        for part, name in re.findall(r'^#include "(\w+)/(\w+)', source.read_text(), re.MULTILINE):
            allowed = name in below if part == "solver" else part in ("base", "backend", "blas", "device")
            assert allowed, f"{source} includes {part}/{name}"


def test_nothing_but_the_module_links_cuda(installed: Installation) -> None:
    for binary in installed.library, installed.command:
        needed = dynamic_entries(binary, "NEEDED")
        assert any("petsc" in name for name in needed)
        assert not [name for name in needed if re.match("lib(cu|nv|nccl)", name)]
        # A runtime that was linked statically would show among the hidden symbols.
        assert not re.findall(r" (?:__)?(?:cuda|cusparse|cu)[A-Z]\w*", output("nm", binary))


@pytest.mark.parametrize("header", PUBLIC)
def test_header_stands_alone(installed: Installation, header: str) -> None:
    """As C and as C++. What PETSc's and MPI's own headers provoke does not count."""
    flags = output("pkg-config", "--cflags", "PETSc", "ompi-c").replace("-I", "-isystem").split()
    for compiler in ["cc", "-xc", "-std=c11"], ["c++", "-xc++", "-std=c++17"]:
        output(*compiler, "-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror", *flags,
               f"-I{installed.includedir}", "-include", header, "/dev/null")
