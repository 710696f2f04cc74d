"""Progress with the time left: a bar in a terminal, and now and then a line in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic

import click
from rich.console import Console
from rich.progress import BarColumn, Progress

LINE_EVERY_S = 30


@dataclass
class Estimate:
    """From the pace of the whole run. Jobs finish in bursts, so the recent pace would mislead."""

    started: float = field(default_factory=lambda: monotonic())
    share: float = 0.0
    total_s: float = 0.0

    def advance(self, share: float) -> None:
        if share > self.share:
            self.share, self.total_s = share, (monotonic() - self.started) / share

    def __str__(self) -> str:
        if self.share >= 1:
            return "writing the results"
        left_s = self.total_s - (monotonic() - self.started)
        left = f"{left_s / 60:.0f} min" if left_s > 90 else f"{left_s:.0f} s"
        return f"{self.share:.0%}" + (f", about {left} left" if left_s >= 1 else "")


@contextmanager
def progress(console: Console) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share of the work that is done."""
    estimate = Estimate()
    last_line = estimate.started
    columns = ("Training", BarColumn(), "{task.fields[estimate]}")
    with Progress(
        *columns, console=console, transient=True, refresh_per_second=4, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=1, estimate=estimate)

        def advance(share: float) -> None:
            nonlocal last_line
            estimate.advance(share)
            bar.update(task, completed=estimate.share)
            if not console.is_terminal and monotonic() > last_line + LINE_EVERY_S:
                last_line = monotonic()
                click.echo(f"Training: {estimate}", err=True)

        yield advance
