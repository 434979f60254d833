import re
import shlex
from pathlib import Path

import pytest
import typer

from mvtrack import __version__
from mvtrack.cli import app

COMMANDS = typer.main.get_command(app).commands
ROOT = Path(__file__).parents[2]


def examples_in(text):
    lines = re.findall(r"^\s*mvtrack ([a-z-]+ .*)", text.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(re.split(r" [>|&]", line)[0], comments=True) for line in lines]


def check(examples):
    """Parsing refuses an unknown option, a missing one, and a value of the wrong type."""
    for command, *arguments in examples:
        COMMANDS[command].make_context(command, arguments)


def test_version(mvtrack):
    assert mvtrack("--version").stdout == f"mvtrack {__version__}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_examples_that_parse(mvtrack, command):
    examples = examples_in(mvtrack(command, "--help").stdout)
    assert command in [example[0] for example in examples]
    check(examples)


def test_the_examples_in_the_docs_parse():
    pages = "\n".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    examples = examples_in("\n".join(re.findall(r"```sh\n(.*?)```", pages, re.DOTALL)))
    assert len(examples) > 20
    check(examples)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_option_is_in_the_docs(command):
    pages = "\n".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    options = [option for option in COMMANDS[command].params if option.param_type_name == "option"]
    named = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", pages))
    missing = [option.opts for option in options if named.isdisjoint(option.opts + option.secondary_opts)]
    assert options and not missing


def test_a_usage_error_does_not_repeat_a_password(mvtrack):
    for before in ([], ["render", "out"]):
        said = mvtrack(*before, "rtsp://me:secret@camera", status=2).output
        assert "me:***@camera" in said and "secret" not in said
