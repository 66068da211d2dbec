"""An extension: aspect-based sentiment analysis, supervised by overall ratings."""
