"""A study in the terminal: what it holds, its progress, and its results."""

from pathlib import Path

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from spanfuse.api.multirun import multirun
from spanfuse.api.outputs import check_replaceable
from spanfuse.api.studies import Study
from spanfuse.cli import terminal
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
    columns = (TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), "left")
    console = terminal.console
    with Progress(
        *columns, console=console, transient=True, speed_estimate_period=600, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Training", total=1)

        def advance(share: float) -> None:
            bar.update(task, completed=min(share, 0.99), description="Training" if share < 1 else "Writing")

        return study.run(out, advance)
