"""Text processing: normalization, tokenization, lemmatization, hashing and term counts."""
