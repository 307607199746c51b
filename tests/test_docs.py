"""The examples in the docs run as written. Blocks marked `console` need more than a clone."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# The fixture has run exactly this, and it takes a while.
TRAIN_PROMPTS = "phonclass train corpora/prompts/train -o english.model"


@pytest.mark.filterwarnings("ignore::phonclass.PhonclassWarning")
@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/python.md"])
@pytest.mark.posix
def test_examples_run(page, tmp_path, monkeypatch, prompts_path):
    shutil.copytree(ROOT / "corpora", tmp_path / "corpora")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    blocks = re.findall(
        r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S
    )
    assert len(blocks) >= 3
    names = {}
    for language, code in blocks:
        if language == "python":
            exec(code, names)
        else:
            script = code.replace(TRAIN_PROMPTS, f"cp '{prompts_path}' english.model")
            done = subprocess.run(["sh", "-e", "-c", script], capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [
        (page, x)
        for page in pages
        for x in re.findall(r"\]\(([^):#]+)[)#]", page.read_text("utf-8"))
    ]
    assert len(links) > 30
    assert [link for page, link in links if not (page.parent / link).exists()] == []
