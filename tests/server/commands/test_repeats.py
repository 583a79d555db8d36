import pytest
import typer
from typer.testing import CliRunner

from evenvox.server.commands.repeats import CommandWithoutRepeats
from evenvox.server.commands.say.command import say


def run(arguments):
    app = typer.Typer(rich_markup_mode=None)
    app.command(cls=CommandWithoutRepeats)(say)
    return CliRunner().invoke(app, arguments.split())


@pytest.mark.parametrize("option", ["-o", "--subtitles", "--lexicon", "--voices", "--voice", "--encoding"])
def test_an_option_with_one_value_cannot_be_repeated(option):
    result = run(f"Hi {option} a {option} b")
    assert result.exit_code == 2
    assert "takes one value, but was given 2 times" in result.stderr


def test_lists_and_flags_can_be_repeated():
    assert "cannot read missing" in run("-i missing -i b --model a --model b --compile --no-compile").stderr
