"""The layout and the README."""

import re

from support import ROOT

FLOORS = [
    "core",
    "fixedpoint net",
    "schema",
    "models pipeline classify sinc flow",
    "firewall",
    "mapping verify engine control policy",
    "io codegen train",
    "p4runtime",
    "driver",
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
        assert own in ("io", "driver") or "<nlohmann/" not in text, header
        assert header.name == "capture.hpp" or "<pcap/" not in text, header
        assert header.name == "grpc.hpp" or "<grpc" not in text, header
        assert "p4runtime/grpc.hpp>\n" not in re.sub("//.*", "", text), header


def test_the_command_and_the_python_module_use_only_the_public_library():
    """A folder's top-level headers are its public ones."""
    sources = [*(ROOT / "tools" / "innet").iterdir(), *(ROOT / "python" / "binding").iterdir()]
    assert sources
    for source in sources:
        text = source.read_text()
        assert "detail" not in text, source
        assert not re.search(r"#include <innet/(?!io/sinc/)\w+/\w+/", text), source


def test_only_the_table_of_targets_names_them_all():
    """A new target must cost one row. So no other source may test for one by name."""
    for source in [
        *(ROOT / "tools" / "innet").iterdir(),
        *ROOT.glob("include/innet/driver/**/*.hpp"),
    ]:
        found = re.search(r'"(cuda|microc|p4-tna)"', source.read_text())
        assert bool(found) == source.match("driver/impl/targets.hpp"), source


def test_the_readme_shows_the_example_that_is_built():
    code = re.search(r"```cpp\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    example = (ROOT / "examples" / "tree_to_p4.cpp").read_text()
    assert code.strip() in "\n".join(line.removeprefix("  ") for line in example.splitlines())


def anchors_in(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_manuals_links_lead_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_in(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\((docs/[^)#]*)", (ROOT / "README.md").read_text()))
    assert listed == {str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md")}


def test_the_pages_that_sources_name_exist():
    folders = ["benchmarks", "examples", "include", "scripts", "targets", "tests", "tools"]
    named = {
        (page, str(source))
        for folder in folders
        for source in (ROOT / folder).rglob("*")
        if source.is_file() and source.suffix != ".pyc"
        for page in re.findall(r"docs/[\w/-]+\.md", source.read_text(errors="replace"))
    }
    assert named
    assert [pair for pair in named if not (ROOT / pair[0]).exists()] == []
