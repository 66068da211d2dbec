"""The options and messages of the commands that read files."""

import click
import pytest

from replicate.cli import main
from replicate.cli.options import add_read_options, check_output, language_option, read_input
from replicate.io.export import format_csv, write_text


@click.command()
@click.argument("file")
@language_option
@add_read_options
def print_reviews(file, language, **options):
    hash(tuple(options.items()))  # `study` requires hashable options, for its workers' cache key
    write_text(format_csv(read_input(file, tokenize=language, **options)), "-")


@pytest.fixture
def run_fit(tmp_path, capsys):
    """A function that runs `replicate fit` on CSV text, and returns the exit code and standard error."""

    def run_command(content, *arguments):
        path = tmp_path / "reviews.csv"
        path.write_text(content)
        with pytest.raises(SystemExit) as exit_info:
            main(["fit", str(path), "-o", str(tmp_path / "model"), "--model", "BinomialRidge", *arguments])
        return exit_info.value.code, capsys.readouterr().err

    return run_command


def test_read_input_prints_a_summary_and_row_counts(tmp_path, capsys):
    content = "user,asin,stars,body\na,x,0,świetna\na,x,10,zła\nb,y,9,\nc,y,,dobra\n,,,\n"
    path = tmp_path / "reviews.csv"
    path.write_bytes(content.encode("cp1250"))
    print_reviews([str(path)], standalone_mode=False)
    summary, row_counts = capsys.readouterr().err.splitlines()
    assert summary == (
        "Read 4 reviews: user from 'user', item from 'asin', rating from 'stars', text from 'body', "
        "scale 0 to 10, language en, encoding Windows-1250."
    )
    for expected in ("empty rows: 1.", "unrated: 1.", "later rating: 1.", "Took 0 as the lowest rating"):
        assert expected in row_counts


def test_main_advises_a_flag_that_resolves_the_error(run_fit):
    content = "rating,text\n5,good\n1,bad\n\x1b[2Jtop,fine\n"
    exit_code, stderr = run_fit(content)
    assert exit_code == 1
    assert 'the --rating-map option to "\\x1b[2Jtop="' in stderr
    exit_code, stderr = run_fit(content, "--rating-map", "\x1b[2Jtop=5")
    assert exit_code == 0
    assert "Wrote" in stderr


def test_main_quotes_a_cell_verbatim_if_it_resembles_an_option(run_fit):
    _, stderr = run_fit("rating,text\n5,good\nthe `best_value` option,fine\n")
    assert "row 3 has 'the `best_value` option'" in stderr


@pytest.mark.parametrize("source", ["", "*.csv"], ids=["directory", "pattern"])
def test_check_output_rejects_a_file_among_the_inputs(tmp_path, source):
    output = tmp_path / "a.csv"
    output.touch()
    with pytest.raises(ValueError, match="also an input"):
        check_output(output, str(tmp_path / source))
