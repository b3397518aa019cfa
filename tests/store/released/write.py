"""Writes a small store, and what its server answered, for every later release to open.

python -m tests.store.released.write tests/store/released/NAME

Run it for a release that changes any stored format. Never rewrite a store that a release has written.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from svm_client import Client
from tests.harness.server import Server

MODELS = {
    "multiclass": ("dense", "three", {}),
    "linear": ("dense", "two", {"kernel": "linear"}),
    "regression": ("dense", "value", {"kernel": "poly"}),
    "sparse": ("sparse", "two", {}),
    "table": ("table", "three", {}),
    "probable": ("dense", "three", {"probability": True}),
    "tuned": ("dense", "two", {"tune": {"C": [1, 10]}, "cv": 2, "threshold": 0.4}),
    "novelty": ("dense", None, {"task": "one_class", "polynomial_features": 2}),
}
"""The form of the rows, the targets and the options."""


def in_form(form, rows):
    rows = np.array(rows)
    if form == "sparse":
        return sparse.csr_array(rows.clip(0))
    if form == "table":
        size, colour = np.where(rows[:, 2] > 1, np.nan, rows[:, 0]), np.where(rows[:, 1] > 0, "red", "blé")
        return pd.DataFrame({"size": size, "colour": colour, "new": rows[:, 2] > 0})
    return rows


def fill(svm, rows, probes):
    """Trains and releases, and returns the answers of each model."""
    targets = {
        "three": np.array(["ant", "bee", "cat"])[np.digitize(rows[:, 0], [-0.5, 0.5])],
        "two": rows[:, 0] > rows[:, 1],
        "value": 100 + rows @ [3, 2, 1],
    }
    answers = {}
    for name, (form, target, options) in MODELS.items():
        svm.train(name, in_form(form, rows), targets.get(target), **options)
        asks = ["predict", "decision_function"] if name != "regression" else ["predict"]
        asks += ["predict_proba"] if name in ("probable", "tuned") else []
        answers[name] = {ask: getattr(svm, ask)(name, in_form(form, probes)).tolist() for ask in asks}

    svm.train("released", rows, targets["two"], tags={"team": "risk"})
    for _ in range(3):
        svm.upload("released", svm.export("linear"))
    for version in 1, 2, 3:
        svm.set_alias("released", "production", version)
    svm.rollback("released", "production")
    svm.set_alias("released", "trial", 4)
    svm.remove_alias("released", "trial")
    svm.set_tags("released:1", {"approved": "yes"})
    svm.delete("released:4")
    return answers, targets["three"]


def main(folder):
    folder.mkdir()
    random = np.random.default_rng(0)
    rows, probes = random.normal(size=(30, 3)), random.normal(size=(4, 3))
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(folder / "store", Path(scratch, "log"), "--workers", 1)
        with Client(server.address) as svm:
            answers, labels = fill(svm, rows, probes)
            server.workers()[0].suspend()  # so that one job is left running, and the others queued
            jobs = {
                form: svm.submit(f"waiting-{form}", in_form(form, rows), labels, tags={"form": form}).id
                for form in ("dense", "sparse", "table")
            }
        server.stop()
    (folder / "store" / "svm-store.lock").unlink()
    shutil.rmtree(folder / "store" / ".svm-drafts")
    forms = {name: MODELS[name][0] for name in answers}
    expected = {"probes": probes.tolist(), "forms": forms, "answers": answers, "unfinished": jobs}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
