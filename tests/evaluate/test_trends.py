import numpy as np
import pandas as pd
import pytest
from scipy import stats

from replicate.evaluate.trends import against_rest, by_group, by_period, trends


def has_significant_verdict(table):
    return table["verdict"].isin(["worse", "better"]).any()


@pytest.fixture(scope="module")
def rising_complaints():
    """Reviews with a `time`, whose probability of a `noise` complaint rises with it."""
    rng = np.random.default_rng(0)
    times = pd.Series(pd.Timestamp("2024") + pd.to_timedelta(rng.integers(50, size=400), "D"))
    return pd.DataFrame({"time": times, "noise": rng.random(400) < times.rank(pct=True) / 2})


def test_by_group_shrinks_small_groups():
    counts = {"tiny": (3, 3), "bad": (120, 200), "good": (4, 200)}
    counts |= {f"h{index}": (16 + index, 100) for index in range(12)}
    reviews = pd.concat(
        [
            pd.DataFrame({"group": group, "noise": np.arange(review_count) < complaint_count})
            for group, (complaint_count, review_count) in counts.items()
        ],
        ignore_index=True,
    )
    table = by_group(reviews[["noise"]], reviews["group"]).loc["noise"]
    assert len(table) == len(counts)
    assert table.index[[0, -1]].tolist() == ["bad", "good"]
    assert table.loc[["bad", "h7", "good"], "verdict"].tolist() == ["worse", "no clear difference", "better"]


@pytest.mark.parametrize("group_count", [2, 15, 300])
def test_by_group_controls_false_positives(group_count):
    false_positive_count = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        complaints = pd.DataFrame(rng.random((600, 4)) < 0.08)
        groups = pd.Series(rng.integers(group_count, size=600))
        false_positive_count += has_significant_verdict(by_group(complaints, groups))
    assert false_positive_count <= 2


def test_trends_controls_false_positives():
    times = pd.Series(pd.date_range("2024", periods=600))
    false_positive_count = 0
    for seed in range(20):
        complaints = pd.DataFrame(np.random.default_rng(seed).random((600, 4)) < 0.08)
        false_positive_count += has_significant_verdict(trends(dict(complaints.items()), times))
    assert false_positive_count <= 2


def test_trends_matches_mann_whitney_test(rising_complaints):
    is_complaint = rising_complaints["noise"]
    timestamps = rising_complaints["time"].astype("int64")
    expected = stats.mannwhitneyu(timestamps[is_complaint], timestamps[~is_complaint], use_continuity=False)
    row = trends({"noise": is_complaint}, rising_complaints["time"]).loc["noise"]
    assert 2 * stats.norm.sf(row["z"]) == pytest.approx(expected.pvalue, rel=1e-6, abs=0)


def test_trends_detects_rising_rate(rising_complaints):
    row = trends({"noise": rising_complaints["noise"]}, rising_complaints["time"]).loc["noise"]
    assert row["verdict"] == "worse"
    assert row["earlier"] < row["later"]


def test_against_rest_matches_fisher_exact_test(rising_complaints):
    is_later = rising_complaints["time"] > rising_complaints["time"].median()
    is_first_half = rising_complaints.index.to_series() < 200
    for is_selected in (is_later, is_first_half):
        p_value = stats.fisher_exact(pd.crosstab(is_selected, rising_complaints["noise"])).pvalue
        verdict = against_rest(rising_complaints[["noise"]], is_selected)["verdict"].item()
        assert verdict == ("worse" if p_value < 0.05 else "no clear difference")


def test_by_period_keeps_small_and_undated_periods():
    times = pd.to_datetime(pd.Series(["2024-01-05"] * 50 + ["2024-03-01", None]))
    table = by_period(pd.DataFrame({"rating": [4.0] * 52}), times)
    assert table["reviews"].to_dict() == {"2024-01-05": 50, "2024-03-01": 1, "No date": 1}


def build_reviews(counts):
    """Return reviews from a mapping of (item, time) to the numbers of complaints and of reviews."""
    tables = [
        pd.DataFrame({"item": item, "time": pd.Timestamp(time), "noise": np.arange(size) < count})
        for (item, time), (count, size) in counts.items()
    ]
    return pd.concat(tables, ignore_index=True)


@pytest.fixture(scope="module")
def shifting_mix():
    """Complaints rise by 15 points at both hotels, while the quiet one gets most of the later reviews."""
    return build_reviews(
        {
            ("loud", "2023"): (200, 400),
            ("loud", "2024"): (65, 100),
            ("quiet", "2023"): (5, 100),
            ("quiet", "2024"): (80, 400),
        }
    )


def test_trends_compares_within_items(shifting_mix):
    series = {"noise": shifting_mix["noise"]}
    assert trends(series, shifting_mix["time"])["verdict"].item() == "better"
    row = trends(series, shifting_mix["time"], shifting_mix["item"]).loc["noise"]
    assert row["verdict"] == "worse"
    assert row["later"] - row["earlier"] == pytest.approx(0.15)
    assert row["points"] == [row["earlier"], row["later"]]


def test_trends_matches_permutation_test_within_items(shifting_mix):
    rng = np.random.default_rng(0)
    ranks = shifting_mix["time"].rank()
    by_item = shifting_mix.groupby("item")["noise"]
    null_sums = [by_item.transform(rng.permutation) @ ranks for _ in range(1000)]
    expected = (shifting_mix["noise"] @ ranks - np.mean(null_sums)) / np.std(null_sums)
    table = trends({"noise": shifting_mix["noise"]}, shifting_mix["time"], shifting_mix["item"])
    assert table["z"].item() == pytest.approx(expected, rel=0.06)


@pytest.mark.parametrize(
    "counts",
    [
        pytest.param({("a", "2023"): (0, 4), ("a", "2024"): (20, 20)}, id="four without a complaint"),
        pytest.param({("a", "2023"): (10, 100), ("b", "2024"): (50, 100)}, id="no item has two dates"),
    ],
)
def test_trends_says_when_no_test_ran(counts):
    reviews = build_reviews(counts)
    table = trends({"noise": reviews["noise"]}, reviews["time"], reviews["item"])
    assert table["verdict"].item() == "too few reviews"


def test_by_group_flags_only_outlier_among_equal_groups():
    other_verdict_count = 0
    for seed in range(20):
        is_complaint = np.append(np.random.default_rng(seed).random(2000) < 0.1, [True] * 60)
        groups = pd.Series(np.append(np.arange(2000) % 20, [0] * 60))
        verdicts = by_group(pd.DataFrame({"noise": is_complaint}), groups).loc["noise", "verdict"]
        assert verdicts[0] == "worse"
        other_verdict_count += (verdicts.drop(0) != "no clear difference").any()
    assert other_verdict_count <= 2


def test_by_group_counts_shared_review_once_in_test():
    false_positive_count = 0
    review_ids = pd.Series(np.repeat(np.arange(500), 4))
    variants = review_ids % 5 * 4 + review_ids.index % 4
    for seed in range(60):
        complaints = pd.DataFrame(np.random.default_rng(seed).random((500, 4))[review_ids] < 0.2)
        false_positive_count += has_significant_verdict(by_group(complaints, variants, review_ids))
    assert false_positive_count <= 5


def test_by_group_does_not_call_unremarkable_zero_better():
    counts = {(f"none {index}", "2024"): (0, 100) for index in range(60)}
    counts |= {(f"some {index}", "2024"): (12, 100) for index in range(10)}
    reviews = build_reviews(counts)
    assert stats.binomtest(0, 100, reviews["noise"].mean(), "less").pvalue > 0.1
    assert set(by_group(reviews[["noise"]], reviews["item"])["verdict"]) == {"worse", "no clear difference"}


def test_by_group_does_not_call_two_complaints_worse():
    counts = {(f"item {index}", "2024"): (index % 2 * 20, 100) for index in range(20)}
    reviews = build_reviews(counts | {("tiny", "2024"): (2, 2)})
    verdicts = by_group(reviews[["noise"]], reviews["item"]).loc["noise", "verdict"]
    assert verdicts[["item 1", "tiny"]].tolist() == ["worse", "no clear difference"]
