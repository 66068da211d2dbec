"""`replicate fit`, `predict` and `recommend`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

import replicate as rp
from replicate.cli.aspect_options import (
    add_aspect_options,
    build_aspect_model,
    print_warnings,
    read_aspect_input,
    read_new_names,
)
from replicate.cli.options import (
    add_read_options,
    check_output,
    language_option,
    output_option,
    print_status,
    read_input,
)
from replicate.models.registry import MODELS, get_model_class
from replicate.text.normalization import escape_control_characters

if TYPE_CHECKING:
    import pandas as pd

    from replicate.models.aspects.estimator import Aspects
    from replicate.models.base import BaseReviewEstimator

MODEL_NAMES = [name for name, spec in MODELS.items() if spec.in_fit_command]
#: The keys of `text_regression.base.RESPONSES`, whose module is too slow to import for `--help`.
RESPONSE_NAMES = ("rating", "binomial", "ordinal", "count", "continuous")
#: The model that is fitted if `--response` is given without `--model`.
DEFAULT_RESPONSE_MODEL = "ConstrainedJBNMF"
#: The largest seed that scikit-learn accepts.
MAX_SEED = 2**32 - 1
#: The number of decimals in each numeric column of the recommendations.
RECOMMENDATION_DECIMALS = {"rating": 4, "score": 8}
#: The columns that are parsed from a file, unless their option is "".
PARSED_COLUMNS = ("user", "item", "rating", "text", "time")


def _describe_inputs(model: "BaseReviewEstimator") -> str:
    return " and ".join(f"the {column}" for column in model.predict_columns) or "the mean rating alone"


def _accepts_response(model_name: str) -> bool:
    return "response" in get_model_class(model_name)().get_params()


def _get_required_columns(model_name: str | None) -> tuple[str, ...]:
    """Return the columns that a file must have to fit the model. Only a ranker can do without ratings."""
    from replicate.models.ranking.base import BaseRanker

    model_class = get_model_class(model_name) if model_name else rp.TextRater
    if issubclass(model_class, BaseRanker):
        return model_class.fit_columns
    return ("rating", *model_class.fit_columns)


def _fit_aspects(
    model: "Aspects", reviews: "pd.DataFrame", new_names: dict[str, str | None], output: Path
) -> None:
    """Fit and save the model that `replicate report` would fit, and list its aspects on standard output."""
    from replicate.evaluate.report_model import fit_model
    from replicate.evaluate.report_reviews import prepare_reviews

    with print_warnings():
        model = fit_model(model, prepare_reviews(reviews).reviews, new_names).model
    model.save(output)
    for name, words in model.aspects()["words"].items():
        click.echo(escape_control_characters(f"{name}: {', '.join(words)}"))
    print_status(f"Wrote Aspects to {output}. Apply it with `replicate report FILE --model {output}`.")


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@output_option("The model file to write.")
@click.option(
    "--model",
    "model_name",
    type=click.Choice(MODEL_NAMES, case_sensitive=False),
    help="Default: chosen by the columns. With no ratings, use Ranker. Aspects is for `report --model`.",
)
@click.option("--topics", type=click.IntRange(1), help="The number of topics, or of LFM's factors.")
@click.option(
    "--response",
    type=click.Choice(RESPONSE_NAMES),
    help="What kind of number the --rating column holds, to predict it from the text.",
)
@click.option(
    "--seed", default=0, show_default=True, type=click.IntRange(0, MAX_SEED), help="The random seed."
)
@add_aspect_options
@language_option
@add_read_options
def fit(
    files: tuple[str, ...],
    output: Path,
    model_name: str | None,
    topics: int | None,
    response: str | None,
    seed: int,
    aspects: str | None,
    discover: bool,
    relabel: str | None,
    encoder: str | None,
    language: str,
    **read_options: object,
) -> None:
    """Fit a model to FILE and save it."""
    from replicate.models.factory import build_model

    check_output(output, *files, *filter(None, [aspects, relabel]))
    if str(output) == "-":
        raise ValueError("--output cannot be '-' (standard output) for a model. Name a file.")
    if response:
        from replicate.models.text_regression.base import RESPONSES

        model_name = model_name or DEFAULT_RESPONSE_MODEL
        if not _accepts_response(model_name):
            alternatives = ", ".join(filter(_accepts_response, MODEL_NAMES))
            raise ValueError(f"--model {model_name} takes no --response. Use one of {alternatives}.")
        if not RESPONSES[response].is_rating and not read_options["scale"]:
            read_options["scale"] = (-math.inf, math.inf)

    if model_name == "Aspects":
        if topics:
            raise ValueError("--model Aspects takes no --topics. Drop aspects with --relabel.")
        aspect_model = build_aspect_model(aspects, discover, encoder, language)
        new_names = read_new_names(relabel)
        reviews, _ = read_aspect_input(files, by=None, **read_options)
        _fit_aspects(aspect_model, reviews, new_names, output)
        return
    if aspects or discover or relabel or encoder:
        raise ValueError("--aspects, --discover, --relabel and --encoder require --model Aspects.")

    source = files[0] if len(files) == 1 else files
    reviews = read_input(source, tokenize=language, needs=_get_required_columns(model_name), **read_options)
    model = build_model(reviews, model_name, language, n_topics=topics, response=response, random_state=seed)
    model.fit(reviews).save(output)
    print_status(f"Wrote {type(model).__name__} to {output}. It predicts from {_describe_inputs(model)}.")


def _print_cold_start_counts(model: "BaseReviewEstimator", rows: "pd.DataFrame") -> None:
    """Print how many rows have a user, an item or a text that the model has no information on."""
    if "user" in model.predict_columns:
        unknown_counts = (model.history(rows) == 0).sum()
        print_status(
            f"{unknown_counts['user']:,} rows have a user with no earlier rating, "
            f"and {unknown_counts['item']:,} such an item."
        )
    elif model.predict_columns:
        out_of_vocabulary_count = (model.features(rows).sum(axis=1) == 0).sum()
        if out_of_vocabulary_count:
            print_status(
                f"{out_of_vocabulary_count:,} rows have no word in the model's vocabulary, and get the mean."
            )


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("file")
@output_option("The CSV file to write.")
@add_read_options
def predict(model_path: str, file: str, output: Path, **read_options: object) -> None:
    """Predict a rating for each row of FILE with a saved MODEL."""
    from replicate.io.export import append_predictions, format_csv, write_text

    check_output(output, file, model_path)
    model = rp.load_model(model_path)
    if not hasattr(model, "predict"):
        raise ValueError(f"{model_path} holds {type(model).__name__}, which predicts no rating.")
    print_status(f"{type(model).__name__} predicts from {_describe_inputs(model)}.")
    # An invalid cell in a column that the model does not use must not fail the command.
    read_options |= {column: "" for column in PARSED_COLUMNS if column not in model.predict_columns}
    reviews = read_input(file, needs=model.predict_columns, originals=True, **read_options)
    rows = rp.tokenize(reviews, model.language) if "text" in model.predict_columns else reviews
    predictions = model.predict(rows)
    _print_cold_start_counts(model, rows)
    write_text(format_csv(append_predictions(reviews, predictions)), output)
    print_status(f"Wrote {output}.")


def _print_unknown_users(user_ids: list[str], known_ids: "pd.Index") -> None:
    from replicate.data.identifiers import normalize_id

    unknown_ids = [user_id for user_id in user_ids if normalize_id(user_id) not in known_ids]
    if unknown_ids:
        others = f" and {len(unknown_ids) - 1:,} more" if len(unknown_ids) > 1 else ""
        print_status(f"The model does not know {unknown_ids[0]!r}{others}, who get the best items overall.")


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("users", nargs=-1, metavar="[USER]...")
@click.option("--all", "all_users", is_flag=True, help="Every user that the model knows.")
@click.option(
    "--users", "users_file", type=click.File(encoding="utf-8-sig"), help="A file with one user per line."
)
@click.option(
    "-n", default=10, show_default=True, type=click.IntRange(1), help="The number of items per user."
)
@click.option(
    "-o",
    "--output",
    default="-",
    type=click.Path(path_type=Path),
    help="The CSV file to write. Default: standard output.",
)
def recommend(
    model_path: str, users: tuple[str, ...], all_users: bool, users_file: TextIO | None, n: int, output: Path
) -> None:
    """List, as CSV, the best items that each USER has not reviewed."""
    from replicate.io.export import format_csv, write_text

    user_ids = list(users)
    input_paths = [model_path]
    if users_file:
        user_ids.extend(line.strip() for line in users_file if line.strip())
        input_paths.append(users_file.name)
    if all_users == bool(user_ids):
        raise click.UsageError("Name some users or use --all, but not both.")
    check_output(output, *input_paths)
    model = rp.load_model(model_path)
    if not hasattr(model, "recommend"):
        raise ValueError(
            f"{model_path} holds {type(model).__name__}, which knows no users or items. Fit a recommender."
        )
    _print_unknown_users(user_ids, model.users_)
    recommendations = model.recommend_many(user_ids or model.users_, n).round(RECOMMENDATION_DECIMALS)
    if len(users) == 1 and not users_file:
        recommendations = recommendations.drop(columns="user")
    write_text(format_csv(recommendations), output)
    if str(output) != "-":
        print_status(f"Wrote {output}.")
