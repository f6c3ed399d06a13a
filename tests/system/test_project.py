"""The layout, the README and the installed package."""

import re
import subprocess

from support import BUILD, ROOT

FLOORS = [
    "core",
    "fixedpoint net",
    "schema",
    "models pipeline classify sinc",
    "mapping verify engine control",
    "io codegen train",
]
FLOOR_OF = {folder: floor for floor, folders in enumerate(FLOORS) for folder in folders.split()}


def test_a_folder_includes_only_lower_floors():
    headers = list((ROOT / "include" / "innet").rglob("*.hpp"))
    assert headers
    for header in headers:
        own = header.relative_to(ROOT / "include" / "innet").parts[0]
        text = header.read_text()
        for other in re.findall(r"#include <innet/(\w+)/", text):
            assert other == own or FLOOR_OF[other] < FLOOR_OF[own], header
        assert own == "io" or "<nlohmann/" not in text, header
        assert header.name == "capture.hpp" or "<pcap/" not in text, header


def test_the_readme_shows_the_example_that_is_built():
    code = re.search(r"```cpp\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    example = (ROOT / "examples" / "tree_to_p4.cpp").read_text()
    assert code.strip() in "\n".join(line.removeprefix("  ") for line in example.splitlines())


def test_another_project_finds_the_installed_package(tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    run("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\n"
        "project(user CXX)\n"
        "find_package(innet REQUIRED)\n"
        f'add_executable(user "{ROOT}/examples/tree_to_p4.cpp")\n'
        "target_link_libraries(user PRIVATE innet::innet)\n"
    )
    run("cmake", "-S", tmp_path, "-B", tmp_path / "b", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix")
    run("cmake", "--build", tmp_path / "b")
    assert "V1Switch" in run(tmp_path / "b" / "user").stdout
    assert run(tmp_path / "prefix" / "bin" / "innet", "--version").stdout.startswith("innet ")
