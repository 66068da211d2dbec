"""The table of reviews: identifiers, ratings, times, scales, duplicates and splits."""
