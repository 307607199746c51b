import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "phonclass"
LEAVES = {"compiling", "errors", "intervals", "lanes", "settings", "workers"}


def imported_by(paths):
    return {x for path in paths for x in re.findall(r"from phonclass\.(\w+)", path.read_text())}


@pytest.mark.parametrize("folder", ["io", "quantizers", "hmm"])
def test_the_lower_folders_import_only_themselves_and_the_leaves(folder):
    assert imported_by((PACKAGE / folder).rglob("*.py")) - LEAVES == {folder}


def test_the_library_does_not_import_the_commands():
    library = [path for path in PACKAGE.glob("*.py") if path.stem != "__main__"]
    assert "cli" not in imported_by(library)
    assert imported_by(PACKAGE / f"{leaf}.py" for leaf in LEAVES) <= LEAVES
