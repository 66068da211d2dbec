import pandas as pd
import pytest

from replicate.evaluate.aspect_ranking import rank_aspects


def test_rank_aspects_marks_shares_within_chance_as_ties():
    ranking = rank_aspects(pd.DataFrame({"complaints": [0.30, 0.28, 0.10, 0.09]}), "complaint", 1000)
    assert ranking["ties_first"].tolist() == [True, True, False, False]
    assert ranking["ties_previous"].tolist() == [False, True, False, True]


@pytest.mark.parametrize(("margin", "is_tie"), [(0.05, False), (0.5, True)])
def test_rank_aspects_allows_for_uncertain_effects(margin, is_tie):
    effects = pd.Series([-1.5, -1.0])
    aspects = pd.DataFrame({"complaints": 0.2, "complaint_effect": effects})
    aspects = aspects.assign(complaint_low=effects - margin, complaint_high=effects + margin)
    ranking = rank_aspects(aspects, "complaint", 10_000)
    assert ranking["total"].tolist() == pytest.approx([0.3, 0.2])
    assert ranking["ties_previous"][1] == is_tie
