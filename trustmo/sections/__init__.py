"""The parts of an audit. Each owns its options, run, findings, plots and panels."""
