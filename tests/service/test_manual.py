"""Follows some pages of the manual as a reader would, and checks the links of all.

A code block on the followed pages is one of three things:

- `console`: commands after `$ `, each followed by its output. A line of `...` stands for any lines.
- `sh`: `make` and `pip` commands. They would rebuild or install the project, so only the targets
  of `make` are checked.
- Any other: a file to save, whose first line is a comment with its name.
"""

import os
import re
import subprocess
import sys

import pytest

import wire

PAGES = [wire.ROOT / "README.md", *sorted(wire.ROOT.glob("docs/**/*.md"))]
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
COMMAND_AND_OUTPUT = re.compile(r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", re.M)
# Times, job ids, keys, artifact sizes and CPU targets differ from one run or computer to the next.
VARIABLE_TEXT = re.compile(
    r"\d{4}-\d\d-\d\dT[\d:]+Z|job-[0-9a-f]+|\b[0-9a-f]{16}\b| +\d+ bytes|x86-64(-v\d)?"
)


class Terminal:
    """Runs commands one by one, keeping the variables and the working folder between them."""

    def __init__(self, folder):
        self.folder = folder
        self.state = folder / "state"
        self.state.touch()
        (folder / ".venv").symlink_to(sys.prefix)
        self.environment = os.environ | {
            "TMPDIR": str(folder),
            "STENCILD_CACHE_DIR": str(folder / "cache"),
            "STENCILD_SOCKET_DIR": str(folder / "sockets"),
        }

    def run(self, command, text=""):
        save = f"{{ export -p; printf 'cd %q' \"$PWD\"; }} > {self.state}"
        return subprocess.run(
            ["bash", "-c", f"source {self.state}\n{command}\nstatus=$?\n{save}\nexit $status"],
            cwd=self.folder,
            env=self.environment,
            input=text,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=wire.SECONDS,
        )


@pytest.fixture
def terminal(folder):
    terminal = Terminal(folder)
    yield terminal
    terminal.run(f"{folder}/.venv/bin/stencilctl stop")


def matches(shown, printed):
    shown, printed = (VARIABLE_TEXT.sub("*", text) for text in (shown, printed))
    lines = (r"(.*\n)*" if line == "...\n" else re.escape(line) for line in shown.splitlines(True))
    return re.fullmatch("".join(lines), printed)


def run_commands(terminal, block):
    assert block.startswith("$ "), block
    for command, shown in COMMAND_AND_OUTPUT.findall(block):
        outcome = terminal.run(command)
        assert matches(shown, outcome.stdout), f"$ {command}{outcome.stdout}"
        shows_an_error = shown.startswith("stencilctl: ")
        assert outcome.returncode == (1 if shows_an_error else 0), command


def save_file(terminal, block):
    name = re.match(r"# ([\w.]+)\n", block)
    assert name, f"this block does not name its file:\n{block}"
    assert terminal.run(f"cat > {name[1]}", block).returncode == 0


@pytest.mark.parametrize(
    ("page", "count"),
    [
        ("README.md", None),
        ("docs/tutorial.md", None),
        ("docs/guides/cartesian.md", None),
        ("docs/guides/recording.md", 2),
    ],
)
def test_the_commands_print_what_the_page_shows(page, count, terminal):
    blocks = CODE_BLOCK.findall((wire.ROOT / page).read_text())[:count]
    assert "console" in dict(blocks)
    for language, block in blocks:
        if language == "console":
            run_commands(terminal, block)
        elif language == "sh":
            assert all(line.startswith(("make ", "pip ")) for line in block.splitlines()), block
        else:
            save_file(terminal, block)


def test_every_make_target_in_the_manual_exists():
    makefile = (wire.ROOT / "Makefile").read_text()
    targets = set(re.findall(r"^([a-z-]+):", makefile, re.M))
    parts = re.search(r"addprefix bench-,([^)]*)", makefile)[1].split()
    targets.update(f"bench-{part}" for part in parts)

    mentioned = set()
    for page in PAGES:
        text = page.read_text()
        mentioned.update(re.findall(r"`make\s+([a-z-]+)", text))
        for _, block in CODE_BLOCK.findall(text):
            mentioned.update(re.findall(r"^make ([a-z-]+)", block, re.M))
    assert "venv" in mentioned
    assert mentioned - targets == set()


def prose(page):
    return CODE_BLOCK.sub("", page.read_text())


def anchors(page):
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_relative_link_leads_somewhere():
    broken = []
    for page in PAGES:
        text = re.sub(r"`[^`]*`", "code", prose(page))
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", text):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(wire.ROOT)}: {link}")
    assert broken == []
