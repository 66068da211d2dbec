"""Adam, topic sampling and compiled autograd primitives, all on plain arrays."""
