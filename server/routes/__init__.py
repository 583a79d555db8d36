"""One file for each protocol or page, over `common/`. A protocol drives an `Utterance` and synthesises nothing."""
