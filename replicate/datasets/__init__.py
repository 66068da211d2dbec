"""Public data sets by name, and simulators."""
