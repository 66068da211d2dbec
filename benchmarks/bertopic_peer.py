"""Compare the aspects and the time of `Aspects` and BERTopic: `python -m benchmarks.bertopic_peer`.

It needs `pip install bertopic`, which brings PyTorch and so is in no extra.
"""

from functools import partial

import pandas as pd
from bertopic import BERTopic
from hdbscan import HDBSCAN
from sentence_transformers import SentenceTransformer
from sklearn.feature_extraction.text import CountVectorizer
from umap import UMAP

from benchmarks.measurement import save_table, time_call
from replicate.study.aspect_labels import DISCOVERY_DATASETS, load_discovery_task
from replicate.text.clauses import split_clauses

EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TOP_COUNT = 5
NAME_WORDS = 3  # from the main representation, c-TF-IDF, whose words were clearer than KeyBERTInspired's
OUTLIER_TOPIC = -1
#: The minimum size of a cluster is this fraction of the clauses, and at least BERTopic's default.
MIN_CLUSTER_FRACTION = 0.003
DEFAULT_MIN_CLUSTER_SIZE = 10
WARM_UP_ROWS = 100


def name_top_topics(reviews: pd.DataFrame, embedding_model: SentenceTransformer) -> list[str]:
    """Fit BERTopic to the clauses as its "Best Practices" page advises, and name the top topics.

    With ratings, those are the topics whose reviews fall furthest below the mean in total. Otherwise they
    are the largest.
    """
    clauses = split_clauses(reviews["text"], "en")
    min_cluster_size = max(int(MIN_CLUSTER_FRACTION * len(clauses.text)), DEFAULT_MIN_CLUSTER_SIZE)
    model = BERTopic(
        embedding_model=embedding_model,
        umap_model=UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=42),
        hdbscan_model=HDBSCAN(min_cluster_size=min_cluster_size, prediction_data=True),
        vectorizer_model=CountVectorizer(stop_words="english", min_df=2, ngram_range=(1, 2)),
    )
    topics, _ = model.fit_transform(clauses.text.tolist())
    review_indices = pd.Series(clauses.review).groupby(clauses.clause).first()
    mentions = pd.DataFrame({"topic": topics, "review": review_indices}).drop_duplicates()
    deficits = (reviews["rating"].mean() - reviews["rating"]).fillna(1).to_numpy()
    totals = mentions.assign(deficit=deficits[mentions["review"]]).groupby("topic")["deficit"].sum()
    top_topics = totals.drop(OUTLIER_TOPIC, errors="ignore").nlargest(TOP_COUNT).index
    return [", ".join(word for word, _ in model.get_topic(topic)[:NAME_WORDS]) for topic in top_topics]


def main() -> None:
    """Run both methods on the test half of each data set, and save the table."""
    embedding_model = SentenceTransformer(EMBEDDING_MODEL)
    rows: list[tuple[str, str, float, str]] = []
    for label in DISCOVERY_DATASETS:
        reviews, model = load_discovery_task(label)
        if not rows:  # both methods compile kernels on their first call
            model.fit(reviews)
            name_top_topics(reviews.head(WARM_UP_ROWS), embedding_model)
        seconds, _ = time_call(partial(model.fit, reviews))
        rows.append((label, "Aspects", seconds, "; ".join(model.aspects().index[:TOP_COUNT])))
        seconds, names = time_call(partial(name_top_topics, reviews, embedding_model))
        rows.append((label, "BERTopic", seconds, "; ".join(names)))
        print(*rows[-2:], sep="\n", flush=True)
    table = pd.DataFrame(rows, columns=["Data", "Method", "Seconds", "Top five"])
    save_table(table.round(1), "bertopic", index=False)


if __name__ == "__main__":
    main()
