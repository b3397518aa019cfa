"""The real command, as a process of its own, against a real server."""

import csv
import io
import json
import os
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_iris
from sklearn.metrics import confusion_matrix, log_loss, r2_score, recall_score
from sklearn.svm import SVC

from svm_api.codec.options import OPTION_NAMES
from svm_cli.errors import InputError
from svm_cli.summary import _feature_names
from svm_cli.train_options import TrainOptions
from svm_client import Client

COMMAND = [sys.executable, "-m", "svm_cli"]
IRIS = load_iris()
SPECIES = IRIS.target_names[IRIS.target]


def run(*arguments, status=0, stdin="", **variables):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        env=os.environ | variables,
        timeout=300,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def as_csv(header, *columns):
    text = io.StringIO()
    csv.writer(text).writerows([header, *zip(*columns, strict=True)])
    return text.getvalue()


def rows_of(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


@pytest.fixture(scope="module")
def svm(server):
    return lambda *arguments, **settings: run(*arguments, "--server", server.address, **settings)


@pytest.fixture(scope="module")
def iris(svm, tmp_path_factory):
    path = tmp_path_factory.mktemp("iris") / "iris.csv"
    path.write_text(as_csv(["species", "a", "b", "c", "d"], SPECIES, *IRIS.data.T))
    svm("train", "cli-iris", path, "--target", 1, "--scale", "none", "-C", 10, "--gamma", 0.5, "--tol", 1e-6)
    return path


@pytest.fixture
def endless(file):
    """Arguments of a training that outlasts any test."""
    random = np.random.default_rng(0)
    path = file(as_csv([*"abcd", "y"], *random.normal(size=(4, 30_000)), random.integers(2, size=30_000)))
    return [path, "-C", 1e6, "--gamma", 3, "--threads", 1]


def test_train_lists_every_option_of_the_api():
    assert vars(TrainOptions()).keys() - {"grid"} | {"ignore", "categorical"} == set(OPTION_NAMES)


def test_options_reach_the_sdk_in_its_spelling():
    options = TrainOptions(gamma="0.5", coef0=0.0, class_weight=["<=50K=2", "b=0"])
    assert options.given() == {"gamma": 0.5, "coef0": 0, "class_weight": {"<=50K": 2, "b": 0}}
    assert TrainOptions(gamma="auto", class_weight=["balanced"]).given() == {
        "gamma": "auto",
        "class_weight": "balanced",
    }


def test_a_grid_becomes_the_sdks_tune():
    assert TrainOptions(grid=["C=1,10", "gamma=.5", "C=1e2"]).given() == {
        "tune": {"C": [1, 10, 100], "gamma": [0.5]}
    }
    with pytest.raises(InputError, match="--grid C=1,10"):
        TrainOptions(grid=["C"]).given()


def test_help_loads_nothing_heavy():
    imported = {
        line.split("|")[-1].strip()
        for line in run("train", "--help", PYTHONPROFILEIMPORTTIME="1").stderr.splitlines()
    }
    assert "typer" in imported
    assert not imported & {"numpy", "grpc", "duckdb", "scipy"}


def test_predictions_are_scikit_learns_in_the_files_order(svm, iris):
    shuffled = as_csv(
        ["D", "id", "C", "B", "A"], IRIS.data[:, 3], [f"{at:03}" for at in range(150)], *IRIS.data.T[2::-1]
    )
    rows = rows_of(svm("predict", "cli-iris:1", "-", "--keep", "id", "--decision-values", stdin=shuffled))
    expected = SVC(C=10, gamma=0.5).fit(IRIS.data, SPECIES).predict(IRIS.data)
    assert [row["prediction"] for row in rows] == expected.tolist()
    assert [row["id"] for row in rows] == [f"{at:03}" for at in range(150)]
    assert [
        max(IRIS.target_names, key=lambda name: float(row[f"decision_{name}"])) for row in rows
    ] == expected.tolist()
    scores = json.loads(svm("evaluate", "cli-iris", iris, "--json").stdout)
    assert scores["accuracy"] == np.mean(expected == SPECIES)


def test_a_model_is_described_and_listed(svm, iris):
    model = json.loads(svm("describe", "cli-iris", "--json").stdout)
    assert (model["target"], model["params"]["C"], model["classes"]) == (
        "species",
        10,
        IRIS.target_names.tolist(),
    )
    assert "setosa, versicolor, virginica" in svm("describe", "cli-iris").stdout
    assert "cli-iris:1" in svm("models").stdout
    assert model["job_id"] in svm("jobs", "cli-iris").stdout
    assert "already succeeded, as cli-iris:1" in svm("cancel", model["job_id"]).stdout


def test_a_tuned_model_is_described_judged_and_released(svm, file):
    X, y = IRIS.data[50:], SPECIES[50:]
    path = file(as_csv(["id", "plant", *"abcd", "species"], range(100), np.arange(100) // 2, *X.T, y))
    columns = ["--ignore", "id", "--groups", "plant", "--tag", "team=a=b"]
    svm(
        "train",
        "cli-tuned",
        path,
        *columns,
        "--grid",
        "C=1,10",
        "--cv",
        3,
        "--scoring",
        "mcc",
        "--threshold",
        0.9,
    )
    svm("train", "cli-tuned", path, *columns[:2], "--probability")
    assert svm("alias", "cli-tuned", "live", 1).stdout == "cli-tuned@live now points to cli-tuned:1.\n"
    shown = " ".join(svm("describe", "cli-tuned@live").stdout.split())
    for fact in "Aliases live", "team=a=b", "id ignored", "C MCC ± Folds", "3 chosen":
        assert fact in shown

    rows = rows_of(svm("predict", "cli-tuned@live", path, "--probabilities"))
    predicted, chances = (
        [row["prediction"] for row in rows],
        [float(row["probability_virginica"]) for row in rows],
    )
    assert predicted == ["virginica" if chance > 0.9 else "versicolor" for chance in chances]
    arguments = "evaluate", "cli-tuned:1", "-", "--against", "cli-tuned:2", "--positive", "versicolor"
    scores = json.loads(svm(*arguments, "--json", stdin=path.read_text()).stdout)
    assert scores["confusion_matrix"] == confusion_matrix(y, predicted).tolist()
    assert scores["sensitivity"] == recall_score(y, predicted, pos_label="versicolor")
    assert scores["log_loss"] == pytest.approx(log_loss(y, chances))
    rival = scores["against"]
    assert rival["accuracy"] - scores["accuracy"] == pytest.approx(
        (rival["rows_better"] - rival["rows_worse"]) / 100
    )
    assert "Confusion matrix of cli-tuned:2" in svm(*arguments, stdin=path.read_text()).stdout


def test_a_comparison_gives_each_note_once(svm, iris, file):
    path = file("species,a,b,c,d\nSetosa,5.1,3.5,1.4,0.2\nrose,7,3.2,4.7,1.4\n")
    alone = svm("evaluate", "cli-iris:1", path).stderr
    assert "was read as" in alone and "has no class rose" in alone
    assert svm("evaluate", "cli-iris:1", path, "--against", "cli-iris:1").stderr == alone


def test_aliases_tags_and_deletion(svm, server):
    with Client(server.address) as client:
        for _ in range(3):
            client.set_alias("cli-release", "live", client.train("cli-release", [[0], [1]], [0, 1]).version)
    assert "cli-release:2" in svm("rollback", "cli-release", "live").stdout
    assert json.loads(svm("alias", "cli-release", "--json").stdout) == {"live": 2}
    assert json.loads(svm("tag", "cli-release@live", "a=1", "--remove", "b", "--json").stdout) == {"a": "1"}
    assert "live" in svm("delete", "cli-release:2", status=1).stderr
    svm("alias", "cli-release", "live", "--remove")
    assert "add --all" in svm("delete", "cli-release", status=1).stderr
    assert json.loads(svm("delete", "cli-release", "--all", "--json").stdout)["versions"] == [1, 2, 3]
    actions = [line.split()[2] for line in svm("history", "cli-release").stdout.splitlines()[1:]]
    assert actions == ["train", "alias"] * 3 + ["rollback", "tag", "unalias", "delete"]


def test_regression_scores_agree_with_its_predictions(svm, file):
    X, y = load_diabetes(return_X_y=True)
    path = file(as_csv([*"abcdefghij", "progress"], *X.T, y))
    assert "The target is column 'progress'" in svm("train", "cli-diabetes", path, "--task", "regress").stderr
    predicted = [
        row["prediction"] for row in json.loads(svm("predict", "cli-diabetes", path, "--json").stdout)
    ]
    scores = json.loads(svm("evaluate", "cli-diabetes", path, SVM_JSON="1").stdout)
    assert scores["r2"] == pytest.approx(r2_score(y, predicted))
    assert scores["r2"] > 0.5
    headerless = path.read_text().partition("\n")[2]
    assert [
        float(row["prediction"]) for row in rows_of(svm("predict", "cli-diabetes", "-", stdin=headerless))
    ] == predicted


def test_a_weight_column_weighs_rows_and_is_no_feature(svm, file):
    path = file("x,w,y\n0,1,a\n0,1,a\n0,9,b\n5,1,a\n")
    svm("train", "cli-weights", path, "--weight", "w")
    assert svm("predict", "cli-weights", "-", stdin="x\n0\n").stdout == "prediction\nb\n"


def test_users_text_stays_text(svm, file):
    labels = ["=1+1", 'a,"b"\nc', "[/red]\x1b[2J", "-5", "007", "@x"]
    path = file(as_csv(["[bold]x", "=y"], np.repeat(range(6), 2), np.repeat(labels, 2)))
    shown = (
        svm("train", "cli-text", path, "-C", 1000, "--categorical", 2).stdout
        + svm("describe", "cli-text").stdout
    )
    assert r"[/red]\x1b[2J" in shown and "[bold]x" in shown and "\x1b" not in shown
    rows = rows_of(svm("predict", "cli-text", path, "--keep", "=y"))[::2]
    expected = ["'=1+1", *labels[1:5], "'@x"]
    assert [row["prediction"] for row in rows] == [row["'=y"] for row in rows] == expected


def test_a_model_that_did_not_converge_says_so_everywhere(svm, iris):
    trained = svm(
        "train", "cli-early", iris, "--target", 1, "--solver", "gd", "--kernel", "linear", "--max-iter", 1
    )
    assert "NOT CONVERGED" in trained.stdout
    assert "NOT CONVERGED" in svm("models", "cli-early").stdout
    for done in (
        trained,
        svm("describe", "cli-early"),
        svm("predict", "cli-early", iris),
        svm("evaluate", "cli-early", iris),
    ):
        assert done.stderr.count("did not converge") == 1


def test_failures_are_one_line(svm, iris):
    for arguments, cause in [
        (["describe", "cli-absent"], "cli-absent"),
        (["train", "cli-bad", "absent.csv"], "absent.csv: cannot be read"),
        (["train", "cli-bad", iris, "--target", "kind"], "'kind' is not a column"),
        (["train", "cli-bad", iris, "--target", 1, "--kernel", "[/x]"], "kernel"),
        (["models", "--local", "folder"], "only one of"),
    ]:
        done = svm(*arguments, status=1)
        assert (done.stdout, done.stderr.count("\n")) == ("", 1)
        assert cause in done.stderr


def test_an_absent_server_is_explained(tmp_path):
    assert "--local DIR" in run("models", status=1, SVM_SERVER=f"unix:{tmp_path}/none").stderr


def test_a_local_folder_keeps_its_models(iris, tmp_path):
    run("train", "iris", iris, "--target", "species", "--local", tmp_path, SVM_SERVER=f"unix:{tmp_path}/none")
    assert "iris:1" in run("models", SVM_LOCAL=str(tmp_path)).stdout
    assert "stays up" in run("train", "iris", iris, "--no-wait", "--local", tmp_path, status=1).stderr


def test_a_job_left_running_can_be_cancelled(svm, endless):
    job = svm("train", "cli-cancelled", *endless, "--no-wait").stdout.strip()
    assert json.loads(svm("cancel", job, "--json").stdout)["state"] == "cancelled"


def test_ctrl_c_cancels_the_job(server, endless):
    arguments = [*COMMAND, "train", "cli-interrupted", *map(str, endless), "--server", server.address]
    with (
        Client(server.address) as client,
        subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process,
    ):
        while process.poll() is None and not any(
            job.state == "running" for job in client.jobs("cli-interrupted")
        ):
            time.sleep(0.05)
        time.sleep(1)  # for the command to hear that its job was accepted
        process.send_signal(signal.SIGINT)
        assert "Nothing was published" in process.communicate(timeout=60)[1]
        assert process.returncode == 130
        assert [job.state for job in client.jobs("cli-interrupted")] == ["cancelled"]


@pytest.mark.parametrize(
    ("options", "least", "most"),
    [
        (["--scale", "none", "-C", 1, "--gamma", 0.25], 0.6685, 0.6695),
        (["--scale", "minmax", "-C", 2, "--gamma", 2], 0.9685, 0.9695),
        ([], 0.96, 1),
        (["--tune"], 0.965, 1),
    ],
)
def test_the_published_figures_of_svmguide1(svm, shared_data, options, least, most):
    """Hsu, Chang and Lin, "A Practical Guide to Support Vector Classification", appendix A."""
    svm("train", "cli-guide", shared_data / "files/svmguide1", *options)
    scores = json.loads(svm("evaluate", "cli-guide", shared_data / "files/svmguide1.t", "--json").stdout)
    assert least <= scores["accuracy"] <= most


def test_adult_needs_no_option_but_the_target(svm, shared_data, file):
    lines = (shared_data / "files/adult.data").read_text().splitlines(keepends=True)
    svm("train", "cli-adult", file("".join(lines[:24_000])), "--target", 15)
    scores = json.loads(svm("evaluate", "cli-adult", file("".join(lines[24_000:])), "--json").stdout)
    assert scores["rows"] == 8_561 and scores["accuracy"] >= 0.845


@pytest.mark.parametrize("name", ["penguins.csv", "penguins-raw.csv"])
def test_penguins_need_no_option_but_the_target(svm, shared_data, file, name):
    header, *lines = (shared_data / "files" / name).read_text().splitlines(keepends=True)
    trained = svm(
        "train", "cli-penguins", file(header + "".join(lines[::2])), "--target", "species", "--json"
    )
    assert sum(column["missing"] for column in json.loads(trained.stdout)["columns"]) > 0
    scores = json.loads(svm("evaluate", "cli-penguins", file(header + "".join(lines[1::2])), "--json").stdout)
    assert scores["rows"] == 172 and scores["accuracy"] >= 0.97


def test_the_coefficient_of_a_missing_category_is_named():
    site = SimpleNamespace(name="site", kind="category", levels=("", "north"))
    assert _feature_names(SimpleNamespace(columns=[site])) == ["site=(missing)", "site=north"]
