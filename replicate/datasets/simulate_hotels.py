"""A simulator of hotel reviews in complete clauses, with known aspect effects, an outlier hotel and trends.

The book's stored outputs depend on the order of the random draws.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from replicate.datasets.simulate import MAX_RATING, MIN_RATING


class HotelAspect(NamedTuple):
    """An aspect's effects on the latent rating, its probabilities in a review, and its clauses' phrases."""

    complaint_effect: float
    praise_effect: float
    complaint_probability: float
    praise_probability: float
    subjects: tuple[str, ...]
    negative_adjectives: tuple[str, ...]
    positive_adjectives: tuple[str, ...]
    details: tuple[str, ...]


ASPECTS = {
    "noise": HotelAspect(
        complaint_effect=-1.0,
        praise_effect=0.2,
        complaint_probability=0.22,
        praise_probability=0.08,
        subjects=("the noise", "the traffic noise", "the music", "the street"),
        negative_adjectives=("loud", "deafening", "noisy", "relentless"),
        positive_adjectives=("quiet", "faint", "muffled"),
        details=("all night", "through the window", "when we tried to sleep", "at midnight"),
    ),
    "dirt": HotelAspect(
        complaint_effect=-1.4,
        praise_effect=0.2,
        complaint_probability=0.14,
        praise_probability=0.15,
        subjects=("the carpet", "the bathroom", "the shower", "the linen"),
        negative_adjectives=("dirty", "filthy", "stained", "mouldy"),
        positive_adjectives=("clean", "spotless", "immaculate"),
        details=("in the corners", "around the sink", "along the tiles", "under the towels"),
    ),
    "staff": HotelAspect(
        complaint_effect=-1.1,
        praise_effect=0.5,
        complaint_probability=0.13,
        praise_probability=0.3,
        subjects=("the staff", "the receptionist", "the manager", "the porter"),
        negative_adjectives=("rude", "unhelpful", "dismissive", "surly"),
        positive_adjectives=("friendly", "helpful", "courteous"),
        details=("at the desk", "on arrival", "about our request", "on the phone"),
    ),
    "breakfast": HotelAspect(
        complaint_effect=0.0,
        praise_effect=0.5,
        complaint_probability=0.0,
        praise_probability=0.35,
        subjects=("the breakfast", "the buffet", "the coffee", "the bread"),
        negative_adjectives=("stale", "bland"),
        positive_adjectives=("tasty", "fresh", "delicious"),
        details=("with eggs", "with fruit", "with pastries", "on the terrace"),
    ),
    "location": HotelAspect(
        complaint_effect=0.0,
        praise_effect=0.3,
        complaint_probability=0.0,
        praise_probability=0.35,
        subjects=("the location", "the neighbourhood", "the area"),
        negative_adjectives=("remote", "bleak"),
        positive_adjectives=("central", "handy", "lively"),
        details=("for the museums", "for the station", "for walking", "for the shops"),
    ),
    "parking": HotelAspect(
        complaint_effect=0.0,
        praise_effect=0.0,
        complaint_probability=0.15,
        praise_probability=0.1,
        subjects=("the parking", "the garage", "the car park"),
        negative_adjectives=("cramped", "awkward", "tight"),
        positive_adjectives=("roomy", "secure"),
        details=("for our van", "by the ramp", "at the barrier", "for a large car"),
    ),
}
_GENERIC_NEGATIVE_ADJECTIVES = ("terrible", "awful", "poor")
_GENERIC_POSITIVE_ADJECTIVES = ("great", "excellent", "lovely")
_INTENSIFIERS = ("", "", "very ", "really ")
_CONJUNCTIONS = (", but", "; also,")
#: A review's last sentence, for ratings 1 to 5.
_SUMMARIES = ("Terrible.", "Disappointing.", "It was okay.", "Good overall.", "Highly recommended!")
_HOTEL_NAMES = "Alder Birch Cedar Elm Fir Hazel Juniper Larch Maple Oak Pine Rowan Spruce Willow Yew"
NOISY_HOTEL = "Hotel Larch"

BASE_RATING = 3.9  # the latent rating of a review that mentions no aspect
HOTEL_BIAS_STD = 0.15
RATING_NOISE_STD = 0.5
SUMMARY_NOISE_STD = 0.7  # of the noise added to the rating before it selects the summary
GENERIC_ADJECTIVE_PROBABILITY = 0.15  # that a clause's adjective does not identify its aspect
DETAIL_PROBABILITY = 0.7  # that a clause ends with a detail
STAY_DAYS_RANGE = (2, 9)  # excluding the upper bound
START_DATE = pd.Timestamp("2023-01-01")
DURATION_DAYS = 730
#: The linear trend, over the whole period, of the probability of a noise complaint at NOISY_HOTEL.
NOISY_HOTEL_INTERCEPT = 0.9
NOISY_HOTEL_SLOPE = -0.65
#: The linear trend of the multiplier of that probability at the other hotels.
NOISE_MULTIPLIER_INTERCEPT = 0.4
NOISE_MULTIPLIER_SLOPE = 1.2


def _round_ratings(latent_ratings: np.ndarray | float) -> np.ndarray:
    return np.clip(np.round(latent_ratings), MIN_RATING, MAX_RATING)


def _draw_mentions(
    rng: np.random.Generator, is_noisy_hotel: np.ndarray, relative_times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Draw the complaints and the praise, as two boolean arrays of reviews by aspects."""
    base_probabilities = [aspect.complaint_probability for aspect in ASPECTS.values()]
    complaint_probabilities = np.tile(base_probabilities, (len(relative_times), 1))
    noise_multipliers = NOISE_MULTIPLIER_INTERCEPT + NOISE_MULTIPLIER_SLOPE * relative_times
    complaint_probabilities[:, list(ASPECTS).index("noise")] = np.where(
        is_noisy_hotel,
        NOISY_HOTEL_INTERCEPT + NOISY_HOTEL_SLOPE * relative_times,
        ASPECTS["noise"].complaint_probability * noise_multipliers,
    )
    praise_probabilities = np.array([aspect.praise_probability for aspect in ASPECTS.values()])
    # The two events are opposite tails of one draw, so no review has both for the same aspect.
    uniform_draws = rng.random(complaint_probabilities.shape)
    return uniform_draws < complaint_probabilities, uniform_draws > 1 - praise_probabilities


def _draw_clause(rng: np.random.Generator, aspect: HotelAspect, is_positive: bool) -> str:
    adjectives: tuple[str, ...]
    if rng.random() < GENERIC_ADJECTIVE_PROBABILITY:
        adjectives = _GENERIC_POSITIVE_ADJECTIVES if is_positive else _GENERIC_NEGATIVE_ADJECTIVES
    else:
        adjectives = aspect.positive_adjectives if is_positive else aspect.negative_adjectives
    subject = rng.choice(aspect.subjects)
    adjective = rng.choice(adjectives)
    detail = rng.choice(aspect.details)
    intensifier = rng.choice(_INTENSIFIERS)
    clause = f"{subject} was {intensifier}{adjective}"
    return f"{clause} {detail}" if rng.random() < DETAIL_PROBABILITY else clause


def _draw_text(
    rng: np.random.Generator, has_complaint: np.ndarray, has_praise: np.ndarray, rating: float
) -> str:
    """Draw one review's text: an introduction, a clause for each aspect that it mentions, and a summary."""
    aspects = list(ASPECTS.values())
    aspect_indices = rng.permutation(np.flatnonzero(has_complaint | has_praise))
    clauses = [_draw_clause(rng, aspects[index], has_praise[index]) for index in aspect_indices]
    if has_complaint.any() and has_praise.any():
        conjunction = rng.choice(_CONJUNCTIONS)
        clauses = [f"{clauses[0]}{conjunction} {clauses[1]}", *clauses[2:]]
    sentences = [f"{clause.capitalize()}." for clause in clauses]
    summary_rating = _round_ratings(rating + rng.normal(0, SUMMARY_NOISE_STD))
    summary = _SUMMARIES[int(summary_rating - MIN_RATING)]
    introduction = f"We stayed {rng.integers(*STAY_DAYS_RANGE)} days."
    return " ".join([introduction, *sentences, summary])


def _collect_words(aspect: HotelAspect) -> set[str]:
    phrases = [*aspect.subjects, *aspect.negative_adjectives, *aspect.positive_adjectives, *aspect.details]
    return {word for phrase in phrases for word in phrase.split()}


def _compute_ground_truth(
    latent_ratings: np.ndarray, complaint_effects: np.ndarray, has_complaint: np.ndarray
) -> pd.DataFrame:
    """Compute the mean effect of each aspect's complaints on the observed rating, and list its words.

    Rounding and clipping shrink the latent effect, so each rating is compared with its counterfactual.
    """
    counterfactual_ratings = _round_ratings(latent_ratings[:, None] - complaint_effects)
    differences = _round_ratings(latent_ratings)[:, None] - counterfactual_ratings
    mean_effects = pd.DataFrame(differences, columns=list(ASPECTS)).where(has_complaint).mean()
    words = [_collect_words(aspect) for aspect in ASPECTS.values()]
    return pd.DataFrame({"complaint_effect": mean_effects, "words": words})


def simulate_hotels(n_reviews: int = 3000, seed: int | None = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Simulate two years of reviews of 15 hotels, with a known effect of each kind of complaint.

    Complaints about noise, dirt and staff lower the rating; complaints about parking do not. Noise
    complaints increase over time, except at Hotel Larch, which has by far the most and is improving.

    Parameters
    ----------
    n_reviews
        The number of reviews.
    seed
        The random seed, or None for a different sample on each call.

    Returns
    -------
    reviews : pandas.DataFrame
        The columns `item`, `rating`, `text` and `time`, in order of time.
    truth : pandas.DataFrame
        For each aspect, the true `complaint_effect` on the rating (NaN if it has no complaints), and the
        set of `words` that its phrases contain.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, truth = rp.simulate_hotels(500)
    >>> reviews["item"].nunique()
    15
    >>> truth["complaint_effect"].dropna().round(1).to_dict()
    {'noise': -1.0, 'dirt': -1.3, 'staff': -1.1, 'parking': 0.0}
    """
    rng = np.random.default_rng(seed)
    hotels = np.array([f"Hotel {name}" for name in _HOTEL_NAMES.split()])
    hotel_indices = rng.integers(len(hotels), size=n_reviews)
    items = hotels[hotel_indices]
    relative_times = np.sort(rng.random(n_reviews))
    has_complaint, has_praise = _draw_mentions(rng, items == NOISY_HOTEL, relative_times)

    complaint_effects = has_complaint * np.array([aspect.complaint_effect for aspect in ASPECTS.values()])
    total_praise_effects = has_praise @ np.array([aspect.praise_effect for aspect in ASPECTS.values()])
    hotel_biases = rng.normal(0, HOTEL_BIAS_STD, len(hotels))
    latent_ratings = BASE_RATING + complaint_effects.sum(axis=1) + total_praise_effects
    latent_ratings += hotel_biases[hotel_indices] + rng.normal(0, RATING_NOISE_STD, n_reviews)
    ratings = _round_ratings(latent_ratings)

    texts = [_draw_text(rng, has_complaint[row], has_praise[row], ratings[row]) for row in range(n_reviews)]
    elapsed_days = (DURATION_DAYS * relative_times).astype(int)
    times = (START_DATE + pd.to_timedelta(elapsed_days, "D")).as_unit("ms")
    reviews = pd.DataFrame({"item": items, "rating": ratings, "text": texts, "time": times})
    reviews.attrs["scale"] = (MIN_RATING, MAX_RATING)
    return reviews, _compute_ground_truth(latent_ratings, complaint_effects, has_complaint)
