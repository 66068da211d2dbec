"""Save the models of the imported release, and record the outputs of the reloaded files.

Run this once for each new file format, with the release first on PYTHONPATH:

    python tests/compatibility/record_models.py tests/compatibility/fixtures/format3

Existing fixtures represent users' files, so never regenerate them.
"""

import argparse
from pathlib import Path

from model_cases import build_cases, build_datasets, build_inputs
from model_outputs import build_calls, compute_output, list_output_names, read_json, save_model, write_json

import replicate as rp


def record_models(output_directory):
    datasets = build_datasets()
    inputs_path = output_directory / "inputs.json"
    cases = build_cases(datasets)
    dataset_names = sorted({dataset_name for dataset_name, _ in cases.values()})
    write_json(inputs_path, {name: build_inputs(name, datasets[name]) for name in dataset_names})
    for name, (dataset_name, model) in cases.items():
        reviews = datasets[dataset_name]
        model.fit(reviews["text"] if isinstance(model, rp.ReviewVectorizer) else reviews)
        path = output_directory / f"{name}.npz"
        save_model(model, path)
        reloaded = rp.load_model(path)
        inputs = read_json(inputs_path)[dataset_name]
        calls = build_calls(inputs)
        output_names = list_output_names(reloaded, inputs)
        if "rating" not in reviews:  # these two raise ValueError after a fit without ratings
            output_names = [output for output in output_names if output not in ("predict", "score")]
        outputs = {output: compute_output(reloaded, output, calls) for output in output_names}
        metadata = {"version": rp.__version__, "class": type(model).__name__, "dataset": dataset_name}
        write_json(path.with_suffix(".json"), {"metadata": metadata} | outputs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output_directory", type=Path, help="a directory that does not exist yet")
    output_directory = parser.parse_args().output_directory
    if output_directory.exists():
        parser.error(f"output_directory {output_directory} exists, and fixtures are never overwritten.")
    output_directory.mkdir(parents=True)
    print(f"Recording replicate {rp.__version__} from {rp.__file__}")
    record_models(output_directory)
