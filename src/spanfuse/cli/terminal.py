"""What the commands print. Users' text is never read as markup."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from spanfuse.data import Dataset
from spanfuse.evaluation import Assessment, Comparison, Result

SHOWN = 10  # methods
console = Console(markup=False, highlight=False, emoji=False)


def new_folder() -> Path:
    return Path("runs") / f"{datetime.now():%Y-%m-%d-%H%M%S}"


def say(text: str) -> None:
    console.print(text, soft_wrap=True)


def show_dataset(dataset: Dataset) -> None:
    counts = {"records": len(dataset), "classes": len(dataset.classes), "groups": dataset.records["group"].nunique()}
    listed = ", ".join(f"{count} {name}" for name, count in counts.items() if count > 1)
    say(
        f"{dataset.name}{' (simulated)' * dataset.simulated}: {listed or '1 record'}. Sources: {', '.join(dataset.sources)}"
    )


def show_notes(notes: Iterable[str], kind: str = "Note") -> None:
    for note in notes:
        say(f"{kind}: {note}")


def show_comparison(comparison: Comparison, out: Path) -> None:
    results, metric = comparison.results, comparison.metrics["metric"]
    ranked = results[results["level"] != "reference"].reset_index()
    shown = ranked[(ranked.index < SHOWN) | ranked["selected"] | ~ranked["level"].duplicated()]
    columns = [name for name in dict.fromkeys([metric, "balanced_accuracy", "accuracy"]) if name in results]
    rows = [[row["method"], *row[columns], "selected" * row["selected"]] for _, row in shown.iterrows()]
    _table(["method", *columns, ""], rows)
    _finish(comparison, out)


def show_assessment(assessment: Assessment, out: Path) -> None:
    used = [name for name in assessment.model.layout.sources if name in assessment.dataset.sources]
    say(f"Sources: {', '.join(used)}")
    _finish(assessment, out)


def _finish(result: Result, out: Path) -> None:
    if (areas := result.tables.get("areas")) is not None:
        columns = ["map", "damaged_percent", "percent_low", "percent_high", "true_percent"]
        shown = areas.reindex(columns=columns).dropna(axis=1, how="all").head(SHOWN)
        _table(list(shown), shown.itertuples(index=False), ".1f")
    show_notes(result.findings, "Check")
    show_notes(note for note in result.notes if note not in result.findings)
    console.print(Text(f"\n{result.headline}", "bold"), soft_wrap=True)
    say(f"Report: {out / 'report.html'}")


def show_sweep(summary: pd.DataFrame, out: Path) -> None:
    columns = list(dict.fromkeys(["job", "selected", *summary["metric"]]))
    _table(columns, summary[columns].itertuples(index=False))
    say(f"Summary{' of simulated data' * bool(summary['simulated'].any())}: {out / 'summary.csv'}")


def show_summary(summary: dict[str, Any]) -> None:
    channels = pd.DataFrame(summary["channels"])
    _table(list(channels), channels.itertuples(index=False), ".6g")
    if "records" in summary:
        say(f"Records: {summary['records']}")
    for kind in ("classes", "groups"):
        if counts := summary.get(kind):
            say(f"{kind.title()}: {', '.join(f'{name} ({count})' for name, count in counts.items())}")
    show_notes(summary.get("findings", []), "Check")
    if "coverage" in summary:
        say(f"Coverage: {summary['coverage']}")


def _table(columns: Sequence[str], rows: Iterable[Sequence[Any]], digits: str = ".3f") -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for number, name in enumerate(columns):
        table.add_column(name.replace("_", " "), justify="right" if number else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text("" if pd.isna(cell) else format(cell, digits * isinstance(cell, float))) for cell in row))
    console.print(table)
