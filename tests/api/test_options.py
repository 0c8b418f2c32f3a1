import click
import pytest
from support import run

from drivehouse.cli import cli

SINGLE_VALUED = [
    (name, option.opts[-1])
    for name, command in cli.commands.items()
    for option in command.params
    if isinstance(option, click.Option) and not (option.multiple or option.is_flag)
]


@pytest.mark.parametrize(("command", "option"), SINGLE_VALUED)
def test_no_option_drops_a_value(house, command, option):
    result = run(house, command, option, "1", option, "2")
    assert result.exit_code == 2
    assert f"{option} takes one value, but is given 1 and 2" in result.stderr
