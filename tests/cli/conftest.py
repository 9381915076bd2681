import json

import pytest
from click.testing import CliRunner

from faceveil.cli import main


@pytest.fixture
def run():
    """Runs a command as text, or as JSON, and checks its exit status."""

    def invoke(*arguments, status=0, input=None):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], input=input)
        assert result.exit_code == status, result.output
        assert "Traceback" not in result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return invoke
