"""MOFAE, whose search is in `trustmo.explain.mofae`."""

from trustmo.explain.methods.base import Method

METHOD = Method(
    name="mofae",
    title="MOFAE",
    meaning="A recipe evolved to be faithful, steady and short at the same time.",
    order=10,
    varies_with_seed=False,
    # Its search mixes in the other methods' attributions, so the comparison runs it itself.
    build=None,
)
