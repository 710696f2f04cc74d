"""How this folder was made, from random numbers. For a new format, copy it to a new folder and keep this one."""

from pathlib import Path

import numpy as np

import spanfuse
from spanfuse.data import store
from spanfuse.pipeline.saving import save_model

FOLDER = Path(__file__).parent


def deck(columns, seed):
    random = np.random.default_rng(seed)
    x, y = np.mgrid[:columns, :4].reshape(2, -1)
    void = x % 3 == 1
    tone = 0.6 * np.sin(np.outer(np.where(void, 0.6, 1.4), np.arange(64)))
    sources = {name: tone + random.standard_normal(tone.shape) for name in "ab"} | {"er": random.normal(void)}
    return spanfuse.Dataset.from_arrays(sources, np.where(void, "void", "sound"), sample_rate=1000, x=x, y=y)


if __name__ == "__main__":
    model, new = spanfuse.compare(deck(12, seed=0), "execution.cache=false", conf=FOLDER).model, deck(2, seed=1)
    save_model(model, FOLDER / "model")
    store.write(new, FOLDER / "new.parquet")
    model.predict(new).to_csv(FOLDER / "expected.csv", index=False)
