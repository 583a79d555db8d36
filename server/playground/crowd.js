// Runs many listeners at once, and shows what they hear.

import { NOTHING, element, milliseconds, show } from "./display.js";
import { listen } from "./listener.js";
import { currentRequest, sampleRateOf } from "./request.js";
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
export async function runCrowd(signal) {
  const size = element("crowd-size").valueAsNumber;
  const { voice } = currentRequest();
  const tally = new Tally(signal);

  async function keepListening(stream, index) {
    for (let turn = index; !signal.aborted; turn++) {
      await listen(stream, { text: passage(turn), voice, sample_rate: sampleRateOf(voice) }, tally);
    }
  }

  // One at a time, because browsers delay a WebSocket more the more are connecting.
  async function admit(index) {
    const stream = await Stream.open(signal);
    tally.onJoin();
    const rest = index + 1 < size ? sleep(ARRIVAL_GAP_MS).then(() => admit(index + 1)) : null;
    await Promise.all([keepListening(stream, index), rest]);
  }

  await Promise.race([admit(0), sleep(DURATION_MS)]);
}

class Tally {
  #connected = 0;
  #firstAudioMs = [];
  #ranDry = 0;

  constructor(signal) {
    show("crowd-connected", 0);
    show("crowd-first-audio", NOTHING);
    show("crowd-ran-dry", NOTHING);
    signal.addEventListener("abort", () => show("crowd-connected", 0));
  }

  onJoin = () => show("crowd-connected", ++this.#connected);

  onFirstAudio = (ms) => {
    this.#firstAudioMs.push(ms);
    this.#firstAudioMs.sort((a, b) => a - b);
    this.#render();
  };

  onRanDry = () => {
    this.#ranDry += 1;
    this.#render();
  };

  #render() {
    const utterances = this.#firstAudioMs.length;
    show("crowd-first-audio", milliseconds(this.#firstAudioMs[Math.ceil(0.95 * utterances) - 1]));
    show("crowd-ran-dry", `${this.#ranDry} of ${utterances}`, { bad: this.#ranDry > 0 });
  }
}
