"""How much of each deck needs repair, and how far that estimate was off on held-out points."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from spanfuse.evaluation import Result
from spanfuse.evaluation.areas import RANGE
from spanfuse.report.blocks import Plot, Table
from spanfuse.report.drawing import BLUE, INK, legend, named_rows
from spanfuse.report.wording import area_unit, number, quantity, span

MOST_MAPS = 60  # in the figure


def repair_quantity(areas: Mapping[str, Any] | None, length_unit: str) -> dict[str, str] | None:
    """A row of the areas table, in words."""
    if areas is None or pd.isna(areas["damaged_area"]):
        return None
    unit = area_unit(length_unit)
    spread = f"Range {_area_range(areas)} {unit} ({span(areas['percent_low'], areas['percent_high'], 1)} %)"
    return {
        "area": f"{quantity(areas['damaged_area'])} {unit} ({areas['damaged_percent']:.1f} %)",
        "range": "No held-out errors to give a range" if pd.isna(areas["area_low"]) else spread,
    }


def table(result: Result) -> Iterator[Table]:
    areas, unit = result.tables["areas"], area_unit(result.dataset.length_unit)
    numbers = {
        f"Surveyed ({unit})": areas["surveyed_area"].map(quantity),
        f"Blank ({unit})": areas["blank_area"].map(quantity),
        f"Damaged ({unit})": areas["damaged_area"].map(quantity),
        f"Range ({unit})": areas.apply(_area_range, axis=1),
        "Damaged (%)": areas["damaged_percent"].map(lambda share: number(share, 1)),
        "Range (%)": areas.apply(lambda row: span(row["percent_low"], row["percent_high"], 1), axis=1),
    }
    caption = (
        "The damaged area is the sum of the selected method's probabilities, each times its point's cell. The range is "
        f"wide enough for {100 * RANGE:.0f} % of the errors seen on held-out data; from few decks, it is itself rough. "
        "Blank area had no reading, and may be damaged too."
    )
    yield Table("Repair quantity", caption, pd.DataFrame({"Map": areas["map"]} | numbers), list(numbers))


def true_and_estimated(result: Result) -> Iterator[Plot]:
    areas = result.tables["areas"].dropna(subset=["true_percent", "estimated_percent"]).reset_index(drop=True)
    if areas.empty:
        return
    low, high = (
        (areas["estimated_percent"] + areas[bound] - areas["damaged_percent"]).clip(0, 100)
        for bound in ("percent_low", "percent_high")
    )
    inside = areas["true_percent"].between(low - 1e-9, high + 1e-9)
    shown = areas.head(MOST_MAPS)
    figure, (axes,) = named_rows(list(shown["map"]), row=0.2 if len(shown) > 1 else 0.12)
    axes.hlines(shown.index, low[shown.index], high[shown.index], color=BLUE, alpha=0.3, linewidth=5)
    entries = {
        "estimated, with its range": axes.plot(shown["estimated_percent"], shown.index, "o", color=BLUE, ms=5)[0],
        "true": axes.plot(shown["true_percent"], shown.index, "|", color=INK, ms=10, mew=1.8, clip_on=False)[0],
    }
    axes.set(xlabel="Damaged share of the labelled area (%)", xlim=(0, min(100, 1.1 * axes.get_xlim()[1]) or 1))
    legend(figure, entries)
    error = (areas["estimated_percent"] - areas["true_percent"]).abs()
    caption = f"The estimate is off by {error.mean():.1f} percentage points"
    caption += f" on average, and by {error.max():.1f} at worst." if len(areas) > 1 else "."
    if len(areas) > 1 and low.notna().all():
        caption += f" The range holds the truth on {inside.sum()} of {len(areas)} maps."
    if len(areas) > len(shown):
        caption += f" The first {len(shown)} are drawn."
    yield Plot("areas", "True and estimated damaged area", caption, figure)


def _area_range(areas: Mapping[str, Any]) -> str:
    return "–" if pd.isna(areas["area_low"]) else f"{quantity(areas['area_low'])} to {quantity(areas['area_high'])}"
