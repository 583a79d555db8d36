"""From a step's hidden states to its tokens: heads, and the two samplers."""
