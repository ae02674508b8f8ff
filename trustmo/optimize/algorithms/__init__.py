"""The algorithms that pymoo lacks. `registry` gives these, and some of pymoo's, a name."""
