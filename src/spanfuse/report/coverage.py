"""Where each source has readings."""

from pathlib import Path

from spanfuse.data import Dataset
from spanfuse.report.drawing import panels, save, styled


def draw_coverage(dataset: Dataset, path: Path) -> None:
    with styled():
        figure, (axes,) = panels()
        axes.plot(dataset.records["x"], dataset.records["y"], ".")
        save(figure, [path], dataset.simulated)
