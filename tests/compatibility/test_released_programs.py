"""The programs, commands and import paths that earlier releases documented must work unchanged.

The files in fixtures/programs are verbatim copies, so never edit them. A tutorial is its notebook's code
cells, in order.
"""

import ast
import importlib
import os
import re
import runpy
import shlex
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path
from unittest import mock

import matplotlib
import numpy as np
import pandas as pd
import pytest

import replicate as rp

PROGRAMS = Path(__file__).parent / "fixtures" / "programs"
VERSIONS = ["0.1.0", "0.2.1"]
TIMEOUT_SECONDS = 600

#: Every name that the README, the reference pages and the tutorial of 0.2.1 show by module path.
DOCUMENTED_PATHS = [
    "replicate.evaluate.findings.Findings",
    "replicate.evaluate.held_out.held_out",
    "replicate.evaluate.quotes.quotes",
    "replicate.evaluate.trends.against_rest",
    "replicate.evaluate.trends.by_group",
    "replicate.evaluate.trends.by_period",
    "replicate.evaluate.trends.trends",
    "replicate.study.book.judged",
    "replicate.study.book.show",
    "replicate.study.book.spread",
    "replicate.study.protocol.published",
]
#: `replicate.__all__` of 0.2.1, which includes that of 0.1.0, less the undocumented `Model` and `Rater`.
PUBLIC_NAMES = [
    *("Aspects", "Baseline", "Biases", "BinomialRidge", "ChoiceLDALFM", "ConstrainedJBNMF", "EASE", "JBNMF"),
    *("LDA", "LDAFirst", "LDALFM", "LFM", "Metric", "Offset", "Penalties", "Popularity", "Ranker"),
    *("Recommender", "ReviewVectorizer", "StarsFromText", "TextRater", "WordRidge", "coherence"),
    *("compare", "differences", "diversity", "findings", "grid", "k_core", "load_dataset", "load_metadata"),
    *("load_model", "read_reviews", "simulate", "simulate_aspects", "simulate_hotels", "split", "stability"),
    *("summarize", "to_latex", "to_markdown", "tokenize", "topic_effects", "totals", "without_factors"),
]
#: Lines of the tutorials' stored outputs. None depends on a fit of Ranker or Aspects.
COMMON_TUTORIAL_LINES = [
    "{'user': 'Customer ID', 'item': 'SKU', 'rating': 'Stars', 'text': 'Comment', 'time': 'Date'}",
    "9,000 reviews, 900 of them unrated",
    "Test R²: 0.45",  # 0.1.0 printed 0.46: CHANGELOG.md documents the new steps of ConstrainedJBNMF
    "LDA-LFM\t+37.7% (+35.3 to +40.1), better",
    "0\ti862\t4.47",
    "The same predictions: True",
    "R² in each fold: 0.36 0.39 0.40",
]
TUTORIAL_LINES = {
    "0.1.0": COMMON_TUTORIAL_LINES,
    "0.2.1": [
        *COMMON_TUTORIAL_LINES,
        "Guitar\t0.00\t0.00\t0.08\t0.51\t0.41\t4.33",
        "| Popularity | 0.021 (0.004 to 0.038) |",
        "Item means\t0.703 (0.645 to 0.761)",
        "Words\t0.543 (0.499 to 0.587)",
    ],
}


@pytest.fixture(scope="module")
def hotels():
    """Simulated hotel reviews with a `user` column. Each user reviews 5 of the 15 hotels."""
    reviews = rp.simulate_hotels(1000)[0]
    groups = pd.factorize(reviews["item"])[0] // 5
    users = reviews.groupby("item").cumcount() * 3 + groups
    return reviews.assign(user="u" + users.astype(str))


@pytest.fixture
def working_directory(hotels, tmp_path, monkeypatch):
    """Change to a temporary directory that contains reviews.csv."""
    hotels.to_csv(tmp_path / "reviews.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_program(path):
    """Run `path` in a subprocess with the package that the tests import, and return the standard output."""
    environment = os.environ | {"PYTHONPATH": str(Path(rp.__file__).parents[1]), "PYTHONUTF8": "1"}
    result = subprocess.run(
        [sys.executable, path],
        env=environment,
        capture_output=True,
        encoding="utf-8",
        timeout=TIMEOUT_SECONDS,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def run_command(command):
    """Call the console script's entry point in this process, and assert that the exit code is 0."""
    arguments = shlex.split(command, comments=True)
    main = entry_points(group="console_scripts")[arguments[0]].load()
    with mock.patch.object(sys, "argv", arguments), pytest.raises(SystemExit) as exit_info:
        main()
    assert not exit_info.value.code


def evaluate_snippet(name, **variables):
    """Run a snippet of the API page of 0.2.1, and return the value of its last expression."""
    *statements, last_statement = ast.parse((PROGRAMS / "0.2.1" / name).read_text("utf-8")).body
    namespace = {"rp": rp} | variables
    exec(compile(ast.Module(statements, []), name, "exec"), namespace)
    return eval(compile(ast.Expression(last_statement.value), name, "eval"), namespace)


def extract_text_lines(stdout):
    """Return the printed lines. Outside Jupyter, `display` prints a table's MIME bundle as a dict."""
    lines = []
    for line in stdout.splitlines():
        text = ast.literal_eval(line)["text/plain"] if line.startswith("{'text/html'") else line
        lines += text.replace("\N{NO-BREAK SPACE}", " ").splitlines()
    return lines


@pytest.mark.parametrize(
    ("version", "columns"), [("0.1.0", ["item", "rating"]), ("0.2.1", ["item", "rating", "score", "why"])]
)
def test_readme_program_fits_and_recommends_unseen_items(version, columns, working_directory, capsys):
    namespace = runpy.run_path(str(PROGRAMS / version / "readme.py.txt"))
    train = namespace["train"]
    user = train["user"].iloc[0]
    recommendations = namespace["model"].recommend(user, n=10)
    assert list(recommendations.columns) == columns
    assert len(recommendations) == 10
    assert set(recommendations["item"]).isdisjoint(train.loc[train["user"] == user, "item"])
    assert recommendations["rating"].between(1, 5).all()
    stdout = capsys.readouterr().out
    assert str(recommendations) in stdout
    [score] = re.findall(r"^(\S+) +share ", stdout, re.MULTILINE)  # R², then the header of `topics()`
    assert float(score) > 0.5


@pytest.mark.parametrize("version", VERSIONS)
def test_tutorial_passes_its_assertions_and_prints_the_released_values(version, working_directory):
    pytest.importorskip("IPython")
    lines = extract_text_lines(run_program(PROGRAMS / version / "tutorial.py.txt"))
    for expected in TUTORIAL_LINES[version]:
        assert expected in lines


def test_readme_command_writes_a_report(working_directory):
    commands = [(PROGRAMS / version / "readme.sh.txt").read_text("utf-8") for version in VERSIONS]
    [arguments] = {tuple(shlex.split(command, comments=True)) for command in commands}  # only comments differ
    run_command(shlex.join(arguments))
    page = Path("report.html").read_text("utf-8")
    assert "reviews.csv" in page
    assert "What costs stars" in page


def test_readme_command_writes_a_workbook(working_directory):
    run_command("replicate report reviews.csv -o report.xlsx")
    sheets = pd.read_excel("report.xlsx", sheet_name=None, engine="openpyxl")
    assert any("Hotel Larch" in sheet.to_csv() for sheet in sheets.values())


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("replicate report simulated", "What was read"),
        ("replicate report simulated/hotels -o report.html", "Hotel Larch"),
    ],
)
def test_readme_command_reports_on_a_simulated_dataset(command, expected, working_directory):
    run_command(command)
    assert expected in Path("report.html").read_text("utf-8")


def test_readme_study_command_accepts_its_option(capsys):
    """The study downloads 23 data sets, so --help stops it after the options are parsed."""
    run_command("replicate study --all-categories --help")
    assert "Usage:" in capsys.readouterr().out


def test_api_aspects_snippet_returns_the_costliest_aspect_first(hotels, encoder):
    table = evaluate_snippet("api-aspects.py.txt", reviews=hotels.head(400))
    assert {"complaints", "praise", "stars_lost", "stars_earned"} <= set(table.columns)
    assert table["stars_lost"].iloc[0] == table["stars_lost"].max() > 0


def test_api_response_snippet_predicts_counts(hotels):
    votes = np.random.default_rng(0).poisson(hotels["rating"] ** 2)
    model = evaluate_snippet("api-response.py.txt", reviews=hotels, votes=votes)
    assert model.score(hotels, votes) > 0.3


def test_api_findings_snippet_returns_trends(hotels):
    trends = evaluate_snippet("api-findings.py.txt", reviews=hotels)
    assert {"earlier", "later", "verdict", "points"} <= set(trends.columns)
    assert len(trends) > 0


@pytest.mark.parametrize("path", DOCUMENTED_PATHS)
def test_documented_path_imports(path):
    module_name, _, name = path.rpartition(".")
    if module_name == "replicate.study.book":
        pytest.importorskip("IPython")
    with matplotlib.rc_context():  # importing replicate.study.book sets the global style
        assert callable(getattr(importlib.import_module(module_name), name))


def test_package_exports_every_released_name():
    assert [name for name in PUBLIC_NAMES if not hasattr(rp, name)] == []
