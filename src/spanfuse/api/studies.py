"""Loading data, comparing methods and tuning them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from joblib import cpu_count

from spanfuse import tracking
from spanfuse.api.home import home
from spanfuse.api.outputs import check_replaceable, publishing, write_result
from spanfuse.data import Dataset
from spanfuse.evaluation import Comparison, comparing, novelty
from spanfuse.evaluation.change import over_time
from spanfuse.pipeline.cache import Cache
from spanfuse.pipeline.execution import Execution
from spanfuse.pipeline.saving import save_model
from spanfuse.report.spreadsheet import write_csv
from spanfuse.settings import as_overrides, building, compose
from spanfuse.settings.composing import SAVED, Configuration

Data = Dataset | str | Path | None
Folder = str | Path | None


def load(data: str | Path | None = None, /, *overrides: str, conf: Folder = None, **settings: Any) -> Dataset:
    """Read a manifest, a path pattern, a survey description or a prepared file; or simulate, as with data="demo"."""
    return Study.of(data, [*overrides, *as_overrides(settings)], conf).dataset


def compare(
    data: Data = None, /, *overrides: str, out: Folder = None, conf: Folder = None, **settings: Any
) -> Comparison:
    """Train and score every method. Settings are overrides, as "model=wavelet_svm", or keywords, as window=100."""
    return Study.of(data, [*overrides, *as_overrides(settings)], conf).run(
        None if out is None else Path(out).expanduser()
    )


def tune(data: Data = None, /, *overrides: str, out: Folder = None, conf: Folder = None, **settings: Any) -> Comparison:
    """The same as `compare`, with a search of the model's settings inside each training part."""
    return compare(data, "tuning.enabled=true", *overrides, out=out, conf=conf, **settings)


@dataclass(frozen=True)
class Study:
    configuration: Configuration
    dataset: Dataset

    @classmethod
    def of(cls, data: Data, overrides: Sequence[str], conf: Folder) -> "Study":
        configuration = compose(overrides, conf)
        if isinstance(data, Dataset):
            configuration = configuration.changed({"data.simulate": None, "data.path": None})
            return cls(configuration, building.chosen_channels(data, configuration.settings))
        if path := data or configuration.settings.data.path:
            configuration = configuration.changed({"data.simulate": None, "data.path": str(path)})
        dataset = building.dataset(configuration.settings)
        # The saved settings must find the data from any folder.
        return cls(configuration.changed({"data.path": building.absolute(path)} if path else {}), dataset)

    @property
    def name(self) -> str:
        return self.configuration.settings.name or self.dataset.name

    def run(self, out: Path | None, on_progress: Callable[[float], None] | None = None) -> Comparison:
        settings = self.configuration.settings
        recipe, plan = building.recipe(self.configuration), building.plan(self.configuration)
        if out is not None:
            check_replaceable(out, "comparison")
        tracker = tracking.connect(home(), settings.tracking.experiment) if settings.tracking.enabled else None
        with self._execution(on_progress) as execution:
            if settings.task == "novelty":
                comparison = novelty.compare(recipe, self.dataset, plan.split, settings.false_alarm_rate, execution)
            else:
                comparison = comparing.compare(recipe, self.dataset, plan, execution)
        comparison = over_time(comparison)
        if out is None and tracker is None:
            return comparison
        with TemporaryDirectory() as scratch:
            out = out or Path(scratch) / "run"  # the tracked run holds the report and the model either way
            with publishing(out, "comparison") as folder:
                self._write(comparison, folder)
            if tracker is not None:
                tracker.log(comparison, self.name, self.configuration.plain, out)
        return comparison

    @contextmanager
    def _execution(self, on_progress: Callable[[float], None] | None) -> Iterator[Execution]:
        settings = self.configuration.settings
        n_jobs = min(settings.n_jobs, cpu_count()) if settings.n_jobs > 0 else cpu_count()
        cache = Cache(home() / "cache") if settings.execution.cache else None
        journal = home() / "journal" if settings.tuning.enabled else None
        with ExitStack() as stack:
            if cache:
                stack.callback(cache.trim)
            cluster = None
            if settings.execution.kind == "ray":
                from spanfuse.pipeline.cluster import ray_cluster

                cluster = stack.enter_context(ray_cluster())
            yield Execution(n_jobs, cache, journal, cluster, on_progress)

    def _write(self, comparison: Comparison, folder: Path) -> None:
        write_result(comparison, folder)
        write_csv(comparison.results, folder / "results.csv")
        save_model(comparison.model, folder / "model")
        (folder / SAVED).write_text(self.configuration.as_yaml(), encoding="utf-8")
        if comparison.best_settings:
            best = self.configuration.changed(comparison.best_settings | {"tuning.enabled": False})
            (folder / "best").mkdir()
            (folder / "best" / SAVED).write_text(best.as_yaml(), encoding="utf-8")
