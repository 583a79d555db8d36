// A silent listener, who "plays" audio in real time from its first byte, with no buffer to hide a delay.

import { sleep } from "./waiting.js";

// Without a limit the audio would all arrive at once, and the server would hold no stream while it plays.
const MAX_LEAD_SECONDS = 2;

/** Hears one utterance to its end. `onRanDry` is called at most once, if playback has to wait for audio. */
export async function listen(stream, request, { onFirstAudio, onRanDry }) {
  let dryAt = null;
  let ranDry = false;
  const checkSupply = () => {
    if (ranDry || dryAt === null || performance.now() <= dryAt) return;
    ranDry = true;
    onRanDry();
  };
  const onAudio = (samples) => {
    checkSupply();
    dryAt = Math.max(dryAt ?? 0, performance.now()) + (1000 * samples.length) / request.sample_rate;
  };
  try {
    await stream.speak({ ...request, max_lead_seconds: MAX_LEAD_SECONDS }, { onFirstAudio, onAudio });
  } catch (error) {
    checkSupply(); // a stall counts even if no audio ever follows it
    throw error;
  }
  await sleep(dryAt - performance.now());
}
