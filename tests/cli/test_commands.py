import io
import re
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil
import pytest

import replicate as rp
from replicate.cli import main
from replicate.cli.models import RESPONSE_NAMES
from replicate.cli.study import PROTOCOL_NAMES
from replicate.models.rating_prediction.paper_protocol import STEPS_PER_ITERATION
from replicate.models.text_regression.base import RESPONSES

FORMULA_CELLS = ["=1+1", "+1", "-1", "@x", "plain"]
ESCAPED_CELLS = ["'=1+1", "'+1", "-1", "'@x", "plain"]


class CommandResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


@pytest.fixture
def run_command(reviews, tmp_path, monkeypatch, capsys):
    """A function that runs a command in this process, in a directory that has the reviews as in.csv."""
    monkeypatch.chdir(tmp_path)
    reviews.to_csv("in.csv", index=False)

    def run_command(command):
        with pytest.raises(SystemExit) as exit_info:
            main(command.split())
        captured = capsys.readouterr()
        return CommandResult(exit_info.value.code, captured.out, captured.err)

    return run_command


def run_subprocess(command):
    """Run a command in a new interpreter, which lists its imports on standard error."""
    arguments = [sys.executable, "-X", "importtime", "-m", "replicate", *command.split()]
    return subprocess.run(arguments, capture_output=True, text=True, check=True)


def read_files(directory):
    return {path: path.read_bytes() for path in directory.iterdir()}


@pytest.mark.parametrize(
    ("transform", "model_name"),
    [
        (lambda table: table, "LDALFM"),
        (lambda table: table.drop(columns="text"), "LFM"),
        (lambda table: table[["text", "rating"]], "ConstrainedJBNMF"),
        (lambda table: table.assign(user=table.index), "ConstrainedJBNMF"),
        (lambda table: table.assign(rating=table["rating"].mask(table.index % 5 == 0)), "StarsFromText"),
    ],
)
def test_fit_selects_model_by_columns_and_predict_matches_library(
    run_command, reviews, transform, model_name
):
    transform(reviews).to_csv("in.csv", index=False)
    transform(reviews).drop(columns="rating").to_csv("new.csv", index=False)
    for command in ("fit in.csv -o model", "predict model new.csv -o out.csv"):
        result = run_command(command)
        assert result.exit_code == 0
        assert result.stdout == ""
    model = rp.load_model("model")
    assert model_name in repr(model)
    assert isinstance(model, rp.Ranker) == (model_name != "ConstrainedJBNMF")
    np.testing.assert_allclose(pd.read_csv("out.csv")["prediction"], model.predict(reviews), atol=1e-4)


def test_fit_accepts_count_response(run_command, reviews):
    votes = (reviews["rating"] ** 3).astype(int)
    reviews.assign(votes=votes).to_csv("in.csv", index=False)
    assert run_command("fit in.csv -o model --rating votes --response count").exit_code == 0
    assert np.corrcoef(rp.load_model("model").predict(reviews), reviews["rating"] ** 3)[0, 1] > 0.6


def test_fit_rejects_response_for_recommender(run_command):
    assert "takes no --response" in run_command("fit in.csv -o model --model LFM --response count").stderr


def test_fit_rejects_out_of_range_seed(run_command):
    assert run_command(f"fit in.csv -o model --seed {2**64}").exit_code == 2


def test_fit_loads_deferred_modules_on_demand(run_command, reviews):
    run_subprocess("fit in.csv -o deferred --model JBNMF")
    run_command("fit in.csv -o eager --model JBNMF")
    actual = rp.load_model("deferred").rating_probabilities(reviews)
    expected = rp.load_model("eager").rating_probabilities(reviews)
    np.testing.assert_allclose(actual, expected)


@pytest.mark.parametrize(
    "content",
    [
        "=id,Review,Stars,prediction\n007,superb,66,a\n008,,,b\n",
        '{"=id": "007", "Review": "superb", "Stars": 66, "prediction": "a"}\n{"=id": "008"}',
    ],
)
def test_predict_keeps_every_row_and_column(run_command, tmp_path, content):
    (tmp_path / "new").write_text(content)
    run_command("fit in.csv -o model --model BinomialRidge")
    assert run_command("predict model new -o out.csv").exit_code == 0
    output = pd.read_csv("out.csv", dtype=str, keep_default_na=False)
    assert set(output) == {"'=id", "Review", "Stars", "prediction", "new prediction"}
    assert output["'=id"].tolist() == ["007", "008"]
    assert output["Stars"].tolist() == ["66", ""]


def test_predict_counts_out_of_vocabulary_rows(run_command):
    run_command("fit in.csv -o model --model ConstrainedJBNMF")
    pd.DataFrame({"text": ["superb", "zzz", "qqq"]}).to_csv("new.csv", index=False)
    assert "2 rows have no word" in run_command("predict model new.csv -o out.csv").stderr


@pytest.fixture
def formula_model(run_command):
    """The path of a model fitted to in.csv, whose items and texts resemble spreadsheet formulas."""
    table = pd.DataFrame({"user": list("abcde"), "item": FORMULA_CELLS, "rating": 5, "text": FORMULA_CELLS})
    table.to_csv("in.csv")
    run_command("fit in.csv -o model --model biases")
    return "model"


def test_predict_escapes_formulas(run_command, formula_model):
    run_command(f"predict {formula_model} in.csv -o out.csv")
    output = pd.read_csv("out.csv")
    assert list(output["item"]) == ESCAPED_CELLS
    assert list(output["text"]) == ESCAPED_CELLS


def test_recommend_escapes_formulas(run_command, formula_model):
    output = pd.read_csv(io.StringIO(run_command(f"recommend {formula_model} e").stdout))
    assert list(output["item"]) == ESCAPED_CELLS[:-1]


def test_recommend_reports_unknown_user(run_command, formula_model):
    assert "does not know 'z'" in run_command(f"recommend {formula_model} z").stderr


def test_recommend_requires_users(run_command, formula_model):
    assert run_command(f"recommend {formula_model}").exit_code == 2


def test_recommend_normalizes_numeric_user_id(run_command, reviews):
    reviews.assign(user=reviews["user"].str.removeprefix("u")).to_csv("in.csv", index=False)
    run_command("fit in.csv -o model --model Biases")
    expected_stdout = run_command("recommend model 13").stdout
    assert run_command("recommend model 13.0") == CommandResult(0, expected_stdout, stderr="")


def test_recommend_matches_library_for_many_users(run_command, tmp_path):
    run_command("fit in.csv -o model")
    model = rp.load_model("model")
    (tmp_path / "users.txt").write_text("u2\n\nu1\n")
    users_by_arguments = {"--all": model.users_, "u2 u1": ["u2", "u1"], "--users users.txt": ["u2", "u1"]}
    for arguments, users in users_by_arguments.items():
        assert run_command(f"recommend model {arguments} -n 3 -o out.csv").exit_code == 0
        pd.testing.assert_frame_equal(pd.read_csv("out.csv"), model.recommend_many(users, 3), atol=1e-4)


@pytest.fixture
def hotel_files(run_command):
    """The files old.csv and new.csv, of two samples of hotel reviews, in the command's directory."""
    for seed, name in enumerate(["old.csv", "new.csv"]):
        hotels, _ = rp.simulate_hotels(400, seed)
        hotels.assign(text=hotels["text"] + " Ask zelda@frobnitz.com.").to_csv(name, index=False)


def read_sheet(name):
    return pd.read_excel("out.xlsx", name, index_col=0, engine="openpyxl")


def test_fit_saves_aspects_of_report(run_command, hotel_files, tmp_path):
    result = run_command("fit old.csv --model Aspects -o model")
    assert run_command("report old.csv -o out.xlsx").exit_code == 0
    expected = read_sheet("Aspects")["stars_lost"].dropna().to_dict()
    actual = rp.load_model("model").aspects()["stars_lost"]
    assert actual.dropna().to_dict() == pytest.approx(expected)
    assert [line.partition(":")[0] for line in result.stdout.splitlines()] == list(actual.index)
    assert b"frobnitz" not in (tmp_path / "model").read_bytes()


def test_report_applies_saved_and_relabelled_aspects(run_command, hotel_files, tmp_path):
    (tmp_path / "seeds.txt").write_text("noise: noise\ndirt: dirty\nstaff: staff\nparking: parking")
    (tmp_path / "first.txt").write_text("parking ->")
    (tmp_path / "second.txt").write_text("noise -> the room\r\n\r\ndirt->the room\r\n", encoding="utf-8-sig")
    assert (
        run_command("fit old.csv --model Aspects --aspects seeds.txt --relabel first.txt -o model").exit_code
        == 0
    )
    assert run_command("report new.csv --model model --relabel second.txt -o out.xlsx").exit_code == 0
    changes = read_sheet("Since the fit")
    assert list(changes.index) == ["the room", "staff"]
    assert changes["before"]["staff"] == pytest.approx(
        rp.load_model("model").aspects()["complaints"]["staff"]
    )
    assert "Since the model was fitted" in run_command("report new.csv --model model -o -").stdout


def test_report_compares_two_focus_groups(run_command):
    hotels, _ = rp.simulate_hotels(400)
    hotels.assign(shop=["ours", "theirs", "other", "other"] * 100).to_csv("in.csv", index=False)
    page = run_command("report in.csv --by shop --focus ours --focus theirs -o -").stdout
    assert re.search(r"<h2>.*ours.* against .*theirs.*</h2>", page)


def test_report_counts_review_id_once(run_command):
    hotels, _ = rp.simulate_hotels(300)
    hotels["Review ID"] = hotels.index
    pd.concat([hotels, hotels[:40].assign(text="Translated")]).to_csv("in.csv", index=False)
    assert run_command("report in.csv -o out.xlsx").exit_code == 0
    assert len(read_sheet("By review")) == 300


def test_report_gives_shares_for_file_without_ratings(run_command):
    hotels, _ = rp.simulate_hotels(300)
    hotels[["text"]].to_csv("in.csv", index=False)
    result = run_command("report in.csv -o -")
    assert "--rating" in result.stderr
    assert "What people complain about" in result.stdout


def test_report_rejects_model_of_other_class(run_command):
    run_command("fit in.csv -o model --model Biases")
    assert "holds Biases" in run_command("report in.csv --model model").stderr


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ("--by nope", "no column 'nope'"),
        ("--focus nope", "called 'nope'"),
        ("--aspects malformed.txt", "one line for each aspect"),
        ("--aspects repeated.txt", "a second line for 'noise'"),
        ("--aspects report.html", "also an input"),
        ("--model report.html", "also an input"),
        ("--relabel malformed.txt", "one line for each aspect to change"),
        ("--model model.npz --discover", "takes no --discover"),
    ],
)
def test_report_rejects_invalid_option_and_keeps_output(run_command, tmp_path, options, expected_message):
    hotels, _ = rp.simulate_hotels(40)
    hotels.to_csv("in.csv", index=False)
    (tmp_path / "malformed.txt").write_text("noise loud")
    (tmp_path / "repeated.txt").write_text("noise: loud\nnoise: traffic")
    (tmp_path / "report.html").write_text("previous output")
    result = run_command(f"report in.csv {options}")
    assert result.exit_code == 1
    assert expected_message in result.stderr
    assert (tmp_path / "report.html").read_text() == "previous output"


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("report missing.csv -o old", "missing.csv"),
        ("report in.csv -o old --text nope", "no column 'nope'"),
        ("report in.csv -o ./in.csv", "also an input"),
        ("report in.csv -o link", "also an input"),
        ("report in.csv -o nowhere/page.html", "does not exist"),
        ("report in.csv -o report.pdf", "must end in .html or .xlsx"),
        ("fit in.csv -o old --discover", "require --model Aspects"),
        ("fit in.csv -o old --language xx", "language='xx'"),
        ("fit in.csv -o old --scale 1 3", "outside the scale"),
        ("fit in.csv -o old --encoding nope", "nope"),
        ("report simulated/hotels -o old --scale 1 10", "takes no --scale"),
        ("fit simulated -o old --header 0", "takes no --header"),
        ("predict old in.csv -o old", "also an input"),
        ("predict in.csv in.csv -o old", "not a replicate model"),
    ],
)
def test_error_prints_one_line_and_modifies_no_file(run_command, tmp_path, command, expected_message):
    (tmp_path / "old").write_text("previous output")
    (tmp_path / "link").symlink_to("in.csv")
    original_files = read_files(tmp_path)
    result = run_command(command)
    assert result.exit_code == 1
    assert result.stdout == ""
    assert result.stderr.count("\n") == 1
    assert expected_message in result.stderr
    assert read_files(tmp_path) == original_files


@pytest.mark.parametrize(
    ("choices", "registry"), [(RESPONSE_NAMES, RESPONSES), (PROTOCOL_NAMES, STEPS_PER_ITERATION)]
)
def test_option_choices_match_library(choices, registry):
    assert list(choices) == list(registry)


@pytest.mark.parametrize("command", ["--help", "fit --help"])
def test_help_does_not_import_numpy(command):
    result = run_subprocess(command)
    assert "fit" in result.stdout
    assert "numpy" not in result.stderr


def test_study_backs_up_previous_tables(run_command, reviews, tmp_path):
    reviews.head(400).assign(rating=lambda table: table["rating"] - 1).to_csv("in.csv", index=False)
    assert run_command("study in.csv -o out --jobs 1 --scale 0 5 --language de").exit_code == 0
    first_table = (tmp_path / "out/ranking.csv").read_text()
    assert list(pd.read_csv("out/ranking.csv")["model"]) == ["Popularity", "EASE", "Ranker"]
    assert run_command("study in.csv -o out --jobs 1 --scale 0 4").exit_code == 0
    assert [path.read_text() for path in tmp_path.glob("out/earlier/ranking*")] == [first_table]


def test_study_failure_names_command_line_flag(run_command, reviews):
    spanish_text = "La habitación era muy pequeña y no había agua caliente, pero el desayuno estaba bien."
    texts = [f"{spanish_text} {index}" for index in reviews.index]
    reviews.assign(text=texts).to_csv("in.csv", index=False)
    result = run_command("study in.csv -o out --jobs 2")
    assert result.exit_code == 1
    assert "Failed: in.csv" in result.stderr
    assert "--language" in result.stderr


def test_study_workers_exit_when_parent_is_killed(reviews, tmp_path):
    reviews.to_csv(tmp_path / "in.csv")
    command = "study in.csv -o out --jobs 2 --seeds 99"
    process = psutil.Popen([sys.executable, "-m", "replicate", *command.split()], cwd=tmp_path)
    while len(list(tmp_path.glob("out/fits/*.json"))) < 20 and process.poll() is None:
        time.sleep(0.05)
    workers = [child for child in process.children() if "LokyProcess" in " ".join(child.cmdline())]
    process.kill()
    _, remaining_workers = psutil.wait_procs(workers, timeout=5)
    assert len(workers) == 2
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in remaining_workers)
