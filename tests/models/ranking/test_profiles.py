import numpy as np
from sklearn.preprocessing import normalize

import replicate as rp
from replicate.data.identifiers import encode_id_column
from replicate.models.ranking import profiles

CHUNK_SIZE = 50


def build_profiles(train, item_indices):
    user_indices = encode_id_column(train, "user")
    shape = (user_indices.max() + 1, item_indices.max() + 1)
    vectorizer = rp.ReviewVectorizer().fit(train)
    return profiles.build_profiles(vectorizer, train["text"].array, user_indices, item_indices, shape)


def test_build_profiles_is_unchanged_by_chunking_the_users(train, monkeypatch):
    item_indices = encode_id_column(train, "item") % CHUNK_SIZE  # all items are in the first chunk
    expected = build_profiles(train, item_indices)
    monkeypatch.setattr(profiles, "CHUNK", CHUNK_SIZE)
    chunked = build_profiles(train, item_indices)
    assert expected.users.shape[0] > CHUNK_SIZE
    assert (chunked.users != expected.users).nnz == 0
    assert (chunked.items != expected.items).nnz == 0


def test_build_profiles_weights_all_items_by_the_idf_of_the_first_chunk(train, monkeypatch):
    monkeypatch.setattr(profiles, "CHUNK", CHUNK_SIZE)
    monkeypatch.setattr(profiles, "ITEM_WORDS", 10_000)  # no profile is truncated
    item_indices = encode_id_column(train, "item")
    vectorizer = rp.ReviewVectorizer().fit(train)
    counts = vectorizer.transform(train, item_indices, item_indices.max() + 1).toarray()
    assert len(counts) > CHUNK_SIZE

    document_frequencies = np.count_nonzero(counts[:CHUNK_SIZE], axis=0)
    idf = np.where(document_frequencies > 1, np.log((CHUNK_SIZE + 1) / document_frequencies.clip(1)), 0)
    sublinear_counts = np.where(counts > 0, 1 + np.log(counts.clip(1)), 0)
    item_profiles = build_profiles(train, item_indices).items
    np.testing.assert_allclose(item_profiles.toarray(), normalize(sublinear_counts * idf), atol=1e-12)
