"""A study in the terminal: what it holds, its progress, and its results."""

from pathlib import Path

from spanfuse.api.multirun import multirun
from spanfuse.api.outputs import check_replaceable
from spanfuse.api.studies import Study
from spanfuse.cli import terminal
from spanfuse.cli.progress import progress
from spanfuse.evaluation import Comparison


def run_study(data: str | None, overrides: list[str], conf: Path | None, out: Path | None, sweep: bool) -> None:
    out = out or terminal.new_folder()
    if sweep:
        terminal.show_sweep(multirun(data, overrides, conf, out, _with_progress), out)
    else:
        check_replaceable(out, "comparison")
        terminal.show_comparison(_with_progress(Study.of(data, overrides, conf), out), out)


def _with_progress(study: Study, out: Path) -> Comparison:
    terminal.show_dataset(study.dataset)
    with progress(terminal.console) as advance:
        return study.run(out, advance)
