import shlex
import signal
import sys

import pytest
from click.testing import CliRunner

from spanfuse.cli import main


@pytest.fixture
def spanfuse(study_folder, monkeypatch):
    """Runs a command line in this process, and returns what it printed."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(line, status=0):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
