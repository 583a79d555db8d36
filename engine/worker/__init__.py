"""What runs in a worker: the loop that takes segments from front ends, and the batcher that advances them."""
