"""The parts of an installed tree find each other, after it has been moved to a folder with a space in its name."""
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from installation import BUILD, ROOT, Installation, dynamic_entries, install, output, symbols

MODULE = "libcofem_cuda.so"
# By the language of their recipe in docs/install.md: its file, the commands that build it, and the program.
BUILD_SYSTEMS = {
    "make": ("Makefile", [["make"]], "poisson"),
    "meson": ("meson.build", [["meson", "setup", "out"], ["ninja", "-C", "out"]], "out/poisson"),
    "cmake": ("CMakeLists.txt", [["cmake", "-GNinja", "-B", "out"], ["ninja", "-C", "out"]], "out/poisson"),
}
CASE = """mesh: {box: [2, 1, 1], cells: [16, 8, 8], element: hex8}
physics: solid
materials: {body: {young: 100, poisson: 0}}
boundaries: {xmin: {displacement: [0, 0, 0]}, xmax: {force: [5, 0, 0]}}
"""


def test_files(installed: Installation) -> None:
    names = {path.name for path in installed.prefix.rglob("*") if not path.is_dir()}
    version = output(installed.command, "--version").split()[1]
    assert names - {MODULE} == {"cofem", "cofem-ccx", "cofem-render", "cofem.pc", "libcofem.so", "libcofem.so.0",
                                "libcofem_blas.so", f"libcofem.so.{version}",
                                *(path.name for path in (ROOT / "core/include").iterdir())}
    assert output("pkg-config", "--modversion", "cofem", PKG_CONFIG_PATH=installed.search_path).strip() == version
    [found] = re.findall(r"libcofem.so.0 => (.*) \(", output("ldd", installed.command))
    assert Path(found).samefile(installed.library)
    for binary in installed.command, installed.library:
        assert str(BUILD) not in str(dynamic_entries(binary, "RUNPATH") + dynamic_entries(binary, "RPATH"))


def test_render_through_a_link(installed: Installation, tmp_path: Path) -> None:
    (tmp_path / "link").symlink_to(installed.command)
    (tmp_path / "bar.yaml").write_text(CASE)
    output(tmp_path / "link", "solve", "bar.yaml", cwd=tmp_path)
    output(tmp_path / "link", "render", "bar.vtu", "--size", "100", cwd=tmp_path)
    assert (tmp_path / "bar.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("language", BUILD_SYSTEMS)
def test_recipe(installed: Installation, tmp_path: Path, language: str) -> None:
    name, commands, program = BUILD_SYSTEMS[language]
    if not shutil.which(language):
        pytest.skip(f"{language} is not installed")
    [recipe] = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/install.md").read_text(), re.DOTALL)
    (tmp_path / name).write_text(recipe)
    shutil.copy(ROOT / "examples/poisson.c", tmp_path)
    for command in commands:
        output(*command, cwd=tmp_path, PKG_CONFIG_PATH=installed.search_path)
    assert float(output(tmp_path / program, cwd=tmp_path).split()[-1]) < 1e-3


def test_cpp_program_links_every_function(installed: Installation, tmp_path: Path) -> None:
    names = sorted(name for name in symbols(installed.library, "--defined-only") if name.startswith("Cofem"))
    uses = "".join(f"auto *use_{name} = {name};\n" for name in names)
    includes = "".join(f"#include <{header.name}>\n" for header in (ROOT / "core/include").glob("*.h"))
    (tmp_path / "main.cpp").write_text(f"{includes}{uses}int main() {{}}\n")
    output("sh", "-c", 'eval "c++ main.cpp $(pkg-config --cflags --libs cofem)" && ./a.out', cwd=tmp_path,
           PKG_CONFIG_PATH=installed.search_path)
    assert set(names) <= symbols(tmp_path / "a.out", "--undefined-only")


def test_real_module_loads(installed: Installation) -> None:
    if not (BUILD / MODULE).exists():
        pytest.skip("the CUDA module is not built")
    assert re.search("cuda(: no usable GPU| 0:)", output(installed.command, "devices"))
    assert symbols(installed.libdir / MODULE, "--defined-only") == {"CofemBackendEntry"}


def test_real_module_needs_only_the_driver(installed: Installation) -> None:
    """It loads cuSPARSE itself, and its run path says where the toolkit has that."""
    if not (BUILD / MODULE).exists():
        pytest.skip("the CUDA module is not built")
    for module in BUILD / MODULE, installed.libdir / MODULE:
        assert not [name for name in dynamic_entries(module, "NEEDED") if re.match("lib(cu|nv)", name)]
        paths = dynamic_entries(module, "RUNPATH") + dynamic_entries(module, "RPATH")
        assert any(Path(folder).parent.joinpath("bin/nvcc").exists() for folder in ":".join(paths).split(":"))


@pytest.mark.skipif("COFEM_EMULATED_BACKEND" not in os.environ, reason="the emulated back end is not built")
def test_command_and_plugin_use_the_module_beside_the_library(tmp_path: Path) -> None:
    """The emulation takes the module's place. Both are reached through links, as in a folder of a user's own."""
    tree = install(tmp_path, "another prefix")
    shutil.copy(os.environ["COFEM_EMULATED_BACKEND"], tree.libdir / MODULE)
    for target in tree.command, tree.library:
        (tmp_path / target.name).symlink_to(target)

    (tmp_path / "bar.yaml").write_text(CASE)
    for option, name in ("cpu", "cpu"), ("cuda", "cuda-emulated"):
        output(tmp_path / "cofem", "solve", "bar.yaml", "--backend", option, cwd=tmp_path)
        summary = json.loads((tmp_path / "bar.json").read_text())
        assert summary["backend"] == name
        assert summary["steps"][0]["max_displacement"] == pytest.approx(5 * 2 / 100, rel=1e-6)

    options = f'-dll_append "{tmp_path}/libcofem.so" -pc_type cofem -cofem_backend cuda -ksp_view -n 16'
    terminal = output(BUILD / "examples/stencil", PETSC_OPTIONS=options)
    assert "cuda-emulated" in terminal and float(terminal.split()[-1]) < 1e-9
