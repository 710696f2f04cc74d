"""Applying a saved model."""

from pathlib import Path
from typing import Any

from spanfuse.api.outputs import check_replaceable, publishing, write_result
from spanfuse.data import Dataset
from spanfuse.evaluation import Assessment
from spanfuse.evaluation.assessing import assess
from spanfuse.pipeline.model import COVERAGE
from spanfuse.pipeline.saving import load_model
from spanfuse.readers import read
from spanfuse.report.spreadsheet import write_csv

__all__ = ["load_model", "predict"]


def predict(
    model: Any,
    data: Dataset | str | Path,
    out: str | Path | None = None,
    coverage: float = COVERAGE,
    trust_code: bool = False,
) -> Assessment:
    """Apply a model, or a saved model's folder, to new data, which is read as the training data was."""
    if out is not None:
        check_replaceable(Path(out), "prediction")
    model = load_model(model, trust_code) if isinstance(model, str | Path) else model
    if not isinstance(data, Dataset):
        # The stated rate is left out: it stands in only where a new file has none of its own.
        data = read(data, **{key: value for key, value in model.reading.items() if key != "sample_rate"})
    assessment = assess(model, data, coverage)
    if out is not None:
        with publishing(Path(out), "prediction") as folder:
            write_result(assessment, folder)
            write_csv(assessment.windows, folder / "windows.csv")
    return assessment
