"""An extension: top-N recommendation from implicit feedback."""
