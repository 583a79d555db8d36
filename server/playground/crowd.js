// Runs many listeners at once, and reports what they hear.

import { currentVoice, voiceFields } from "./derived.js";
import { listen } from "./listener.js";
import { state } from "./state.js";
import { Stream } from "./stream.js";
import { sleep } from "./waiting.js";

const DURATION_MS = 120_000;
const ARRIVAL_GAP_MS = 100;
const SENTENCES = [
  "Your parcel left the depot this morning, and should reach you before noon.",
  "Turn left at the old mill, then follow the river for about two miles.",
  "Tomorrow starts cold and clear, with a little rain in the evening.",
  "Thank you for waiting.",
  "I have found your booking, and moved it to Friday.",
];

/** Two to five sentences. Their lengths differ, so that the listeners do not keep in step. */
const passage = (turn) => SENTENCES.slice(turn % (SENTENCES.length - 1)).join(" ");

/** Ends when the time is up, or at the first failure: the figures of a crowd that has shrunk would flatter. */
export async function runCrowd(size, signal, report) {
  const voice = { ...voiceFields(state), sample_rate: currentVoice(state).sample_rate };
  const firstAudioMs = [];
  let ranDry = 0;
  const tally = {
    onFirstAudio(ms) {
      firstAudioMs.push(ms);
      firstAudioMs.sort((a, b) => a - b);
      report({ ranDry, utterances: firstAudioMs.length, p95Ms: firstAudioMs[Math.ceil(0.95 * firstAudioMs.length) - 1] });
    },
    onRanDry: () => report({ ranDry: ++ranDry }),
  };

  async function keepListening(stream, index) {
    for (let turn = index; !signal.aborted; turn++) await listen(stream, { text: passage(turn), ...voice }, tally);
  }

  // One at a time, because browsers delay a WebSocket more the more are connecting.
  async function admit(index) {
    const stream = await Stream.open(signal);
    report({ joined: index + 1 });
    const rest = index + 1 < size ? sleep(ARRIVAL_GAP_MS).then(() => admit(index + 1)) : null;
    await Promise.all([keepListening(stream, index), rest]);
  }

  report({ joined: 0 });
  await Promise.race([admit(0), sleep(DURATION_MS)]);
}
