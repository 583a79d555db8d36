"""The one way in which a benchmark refuses to run."""


class BenchError(Exception):
    """Nothing can be measured. The message is one line for the operator."""
