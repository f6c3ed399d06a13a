"""A project outside the checkout, through each way of getting innet."""

import json
import shlex
import shutil
import subprocess
import sys

import joblib
import pytest
from sklearn.tree import DecisionTreeClassifier
from support import BUILD, ROOT, check_finds_grpc

MAIN_JOB = ROOT / "examples" / "tree_to_p4.cpp"


def run(*command, **options):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not on PATH")
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def compile_once(folder):
    """The launcher, with a cache beside a test's own `folder`."""
    cache = folder.parent / "objects"
    cache.mkdir(exist_ok=True)
    return [sys.executable, str(ROOT / "tests" / "system" / "compile_once.py"), str(cache)]


def configure(folder, getting_innet, *options, source=MAIN_JOB, library="innet::innet"):
    """A project of one source, and the commands that will compile it."""
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\n"
        "project(user CXX)\n"
        "enable_testing()\n"
        f"{getting_innet}\n"
        f'add_executable(user "{source}")\n'
        f"target_link_libraries(user PRIVATE {library})\n"
    )
    settings = ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_CXX_EXTENSIONS=OFF"]
    settings.append("-DCMAKE_CXX_COMPILER_LAUNCHER=" + ";".join(compile_once(folder)))
    run("cmake", "-S", folder, "-B", folder / "b", *settings, *options)
    commands = json.loads((folder / "b" / "compile_commands.json").read_text())
    flags = [flag for entry in commands for flag in shlex.split(entry["command"])]
    assert not [flag for flag in flags if flag[:2] in ("-W", "-O", "-m")]
    return commands


def build_and_run(folder, getting_innet, *options, **project):
    configure(folder, getting_innet, *options, **project)
    build = folder / "b"
    assert "Total Tests: 0" in run("ctest", "--test-dir", build, "-N")
    run("cmake", "--build", build)
    assert not list(build.rglob("*.a"))  # Nothing of innet is built unless it is linked.
    return run(build / "user")


def check_prefix(folder, prefix):
    found = build_and_run(folder, "find_package(innet 0.1 REQUIRED)", f"-Dinnet_ROOT={prefix}")
    assert "V1Switch" in found
    assert f"innet_DIR:PATH={prefix}/" in (folder / "b" / "CMakeCache.txt").read_text()
    assert run(prefix / "bin" / "innet", "--version").startswith("innet ")
    check_finds_grpc(prefix / "bin" / "innet")


def pack(generator, folder):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder)
    [package] = folder.glob("innet*")
    return package


@pytest.fixture(scope="module")
def moved_prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_find_package_on_a_moved_prefix(tmp_path, moved_prefix):
    check_prefix(tmp_path, moved_prefix)


def test_only_the_live_commands_need_grpc(tmp_path, moved_prefix, grpc_part):
    (tmp_path / "link").symlink_to(moved_prefix / "bin" / "innet")
    check_finds_grpc(tmp_path / "link")
    assert "grpc" not in run("ldd", tmp_path / "link").replace(str(tmp_path), "")

    (tmp_path / "bin").mkdir()
    alone = shutil.copy(moved_prefix / "bin" / "innet", tmp_path / "bin")
    assert run(alone, "--version").startswith("innet ")
    done = subprocess.run([alone, "status", "absent"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"gRPC's libraries: {tmp_path}/lib/innet/grpc.so: cannot open" in done.stderr


def test_the_compiled_library_from_a_moved_prefix(tmp_path, moved_prefix):
    """It is built of the installed headers. One folder's definitions stand for all, for speed."""
    prefix = shutil.copytree(moved_prefix, tmp_path / "prefix")
    for header in prefix.glob("include/innet/*/impl/*.hpp"):
        if header.parts[-3] != "pipeline":
            header.unlink()
    (tmp_path / "place.cpp").write_text(
        "#include <iostream>\n"
        "#include <innet/pipeline/placement.hpp>\n"
        'int main() try { innet::place({}); } catch (const innet::Error&) { std::cout << "no"; }\n'
    )
    project = {"source": tmp_path / "place.cpp", "library": "innet::compiled"}
    configure(tmp_path, "find_package(innet REQUIRED)", f"-Dinnet_ROOT={prefix}", **project)
    run("cmake", "--build", tmp_path / "b")
    assert run(tmp_path / "b" / "user") == "no"
    [own] = (tmp_path / "b").rglob("place.cpp.o")
    assert "innet::place(" in run("nm", "--demangle", "--undefined-only", own)


def test_the_installed_exporter_finds_its_parts(tmp_path, moved_prefix):
    joblib.dump(DecisionTreeClassifier().fit([[0], [1]], ["no", "yes"]), tmp_path / "tree")
    exporter = moved_prefix / "share" / "innet" / "export_sklearn.py"
    run(sys.executable, exporter, tmp_path / "tree", "-o", tmp_path / "tree.json")
    assert json.loads((tmp_path / "tree.json").read_text())["classes"] == ["no", "yes"]


def test_the_archive(tmp_path):
    shutil.unpack_archive(pack("TGZ", tmp_path / "packed"), tmp_path / "unpacked")
    check_prefix(tmp_path, next((tmp_path / "unpacked").iterdir()))


def test_the_debian_package(tmp_path):
    run("dpkg-shlibdeps", "--version")
    package = pack("DEB", tmp_path / "packed")
    needed = run("dpkg-deb", "--field", package, "Depends")
    assert "libpcap" in needed and "libboost-iostreams" in needed and "-dev" not in needed
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    check_prefix(tmp_path, tmp_path / "root" / "usr")


def test_pkg_config(tmp_path, moved_prefix):
    where = f"--with-path={moved_prefix}/share/pkgconfig"
    [own] = run("pkg-config", where, "--cflags", "--libs", "innet").split()
    assert own.startswith(f"-I{moved_prefix}/")
    flags = run("pkg-config", where, "--cflags", "innet", "eigen3").split()
    code = tmp_path / "user.o"
    run(*compile_once(tmp_path), "c++", "-std=c++20", *flags, "-c", MAIN_JOB, "-o", code)
    run("c++", code, "-o", tmp_path / "user")
    assert "V1Switch" in run(tmp_path / "user")


def test_fetch_content(tmp_path):
    """The repository is made of the files as they are, so that it has uncommitted changes too."""
    repository = tmp_path / "innet"
    for folder in ("cmake", "include"):
        shutil.copytree(ROOT / folder, repository / folder)
    shutil.copy(ROOT / "CMakeLists.txt", repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@invalid"]
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "All"]):
        run(*git, *command)
    fetch = (
        "include(FetchContent)\n"
        f"FetchContent_Declare(innet GIT_REPOSITORY {repository.as_uri()} GIT_TAG main)\n"
        "FetchContent_MakeAvailable(innet)"
    )
    assert "V1Switch" in build_and_run(tmp_path, fetch)


def test_add_subdirectory(tmp_path):
    assert "V1Switch" in build_and_run(tmp_path, f'add_subdirectory("{ROOT}" innet)')
    run("cmake", "--install", tmp_path / "b", "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()


@pytest.mark.parametrize("way", ["find_package(innet)", f'add_subdirectory("{ROOT}" innet)'])
def test_a_part_needs_no_other_parts_packages(way, tmp_path, moved_prefix):
    """Without their CMake packages, and with headers in their place that cannot be compiled."""
    for header in ("boost/multiprecision/cpp_int.hpp", "nlohmann/json.hpp", "pcap/pcap.h"):
        (tmp_path / "absent" / header).parent.mkdir(parents=True)
        (tmp_path / "absent" / header).write_text("#error this package is not installed\n")
    (tmp_path / "part.cpp").write_text(
        "#include <iostream>\n"
        "#include <innet/fixedpoint/fixed.hpp>\n"
        "#include <innet/sinc/switch.hpp>\n"
        "int main() { std::cout << innet::Q3_13(1.5).raw(); }\n"
    )
    packages = ("Boost", "Eigen3", "nlohmann_json", "CLI11", "Catch2")
    options = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{package}=ON" for package in packages]
    options += [f"-Dinnet_ROOT={moved_prefix}", f"-DCMAKE_CXX_FLAGS=-I{tmp_path}/absent"]
    assert build_and_run(tmp_path, way, *options, source=tmp_path / "part.cpp") == "12288"


def test_two_files_that_include_every_header_link(tmp_path):
    headers = sorted(path.relative_to(ROOT / "include") for path in ROOT.glob("include/**/*.hpp"))
    (tmp_path / "all.cpp").write_text("".join(f"#include <{header}>\n" for header in headers))
    (tmp_path / "main.cpp").write_text("int main() {}\n")
    flags = ["-std=c++20", "-Iinclude", "-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP"]
    flags += ["-Wall", "-Wextra", "-Wconversion", "-Werror", "-isystem"]
    flags += [run("pkg-config", "--cflags", "eigen3").strip().removeprefix("-I")]
    both = [tmp_path / "all.o"] * 2
    run("c++", *flags, "-c", tmp_path / "all.cpp", "-o", both[0])
    run("c++", tmp_path / "main.cpp", *both, "-lpcap", "-o", tmp_path / "program")
