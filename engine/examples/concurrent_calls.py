"""Speak each argument into its own file, all at once and with no server.

python -m evenvox.engine.examples.concurrent_calls "Doors closing." "Mind the gap." "All change, please."
"""

import sys
from concurrent.futures import ThreadPoolExecutor

from evenvox.engine import Synthesizer


def main(texts: list[str]) -> None:
    # There is no batch API: calls that overlap in time share batches.
    with Synthesizer() as synthesizer, ThreadPoolExecutor(max_workers=64) as threads:
        for number, speech in enumerate(threads.map(synthesizer.speak, texts), 1):
            speech.save(f"{number}.wav")
            print(f"{number}.wav: {speech.seconds:.1f} s")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1:])
