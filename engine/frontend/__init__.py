"""What runs in a front end, beside the network and without torch: from an utterance's text to its last sample."""
