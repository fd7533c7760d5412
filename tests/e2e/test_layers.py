"""The source keeps to the layers of src/CMakeLists.txt, which the linker checks only in part."""

import re
from collections.abc import Iterator

from harness import ROOT

SOURCE = ROOT / "src"
FOLDERS = {path.name for path in SOURCE.iterdir() if path.is_dir()}
FRONT_ENDS = {"cli", "mcp", "serve", "library"}

# The shared libraries are no layers. Each is loaded at run time, and shares headers with its user.
UNLINKED_USES = {
    "library": {"cli"},
    "net": {"aws_chain"},
    "storage": {"azure_blobs"},
    "engine": {"orc_reader"},
}
MODULES_USE = {"azure_blobs": {"net"}, "orc_reader": {"engine"}}

TEXT_OR_COMMENT = re.compile(
    r"""R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])'|//[^\n]*""", re.DOTALL
)
PROCESS_ACCESS = re.compile(
    r"\b(?:(?:secure_)?getenv|setenv|putenv|f?printf|f?puts|perror)\(|\b(?:environ|stdout|stderr)\b"
    r"|\bstd::(?:cin|cout|cerr|clog|print|println)\b"
)


def allowed_folders() -> dict[str, set[str]]:
    """What each folder may include: itself, and all that is below it."""
    layers = re.findall(
        r"^add_layer\((\w+)([^)]*)\)", (SOURCE / "CMakeLists.txt").read_text(), re.M
    )
    uses = {folder: set(UNLINKED_USES.get(folder, ())) for folder in FOLDERS}
    for folder, links in layers:
        uses[folder] |= set(re.findall(r"\breble_(\w+)", links))

    def below(folder: str) -> set[str]:
        return {folder}.union(*map(below, uses[folder]))

    return {folder: below(folder) | MODULES_USE.get(folder, set()) for folder in FOLDERS}


def sources() -> Iterator[tuple[str, str, str]]:
    """Each file's folder, path and text."""
    for file in sorted([*SOURCE.rglob("*.cpp"), *SOURCE.rglob("*.h")]):
        path = file.relative_to(SOURCE)
        yield path.parts[0], str(path), file.read_text()


def test_a_folder_includes_only_those_below_it():
    allowed = allowed_folders()

    assert "base" in allowed["cli"] and "cli" not in allowed["base"]
    assert [
        f"{path} includes {header}"
        for folder, path, text in sources()
        for header in re.findall(r'^#include "(.+?)"', text, re.MULTILINE)
        if header.split("/")[0] not in allowed[folder]
    ] == []


def test_only_front_ends_print_or_read_the_environment():
    found = [
        (folder, f"{path} uses {use}")
        for folder, path, text in sources()
        for use in PROCESS_ACCESS.findall(TEXT_OR_COMMENT.sub("", text))
    ]

    assert any(folder == "cli" for folder, _ in found)
    assert [use for folder, use in found if folder not in FRONT_ENDS] == []


def test_the_architecture_page_names_every_folder():
    layers = (
        (ROOT / "docs/internals/architecture.md")
        .read_text()
        .split("## Layers")[1]
        .split("\n## ")[0]
    )

    assert FOLDERS - set(re.findall(r"`(\w+)`", layers)) == set()
