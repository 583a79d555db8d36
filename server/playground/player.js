// Plays chunks of 16-bit samples end to end.

import { sleep } from "./waiting.js";

const HEAD_START_SECONDS = 0.06; // the audio thread works ahead of the clock, and would clip a chunk that is due now

export class Player {
  #context;
  #samples = 0;
  /** Stretches of unbroken playback: the context's frame at which each begins, and the sample played then. */
  #runs = [];
  #lastEnded = Promise.resolve();

  /** The context must have the audio's sample rate: chunks that are resampled one by one click where they join. */
  constructor(context) {
    this.#context = context;
  }

  get receivedSeconds() {
    return this.#samples / this.#context.sampleRate;
  }

  /** The silences that more audio has ended. */
  get gaps() {
    return Math.max(0, this.#runs.length - 1);
  }

  /** Whether it has played all that it was given. */
  get isDry() {
    return this.#runs.length > 0 && this.#endFrame < this.#context.currentTime * this.#context.sampleRate;
  }

  /** How far into the audio the listener is. It stands still during an underrun. */
  get playedSeconds() {
    const { currentTime, outputLatency = 0, sampleRate } = this.#context;
    const now = (currentTime - outputLatency) * sampleRate;
    const index = this.#runs.findLastIndex((run) => run.frame <= now);
    if (index < 0) return 0;
    const [run, next] = this.#runs.slice(index);
    return Math.min(run.sample + now - run.frame, next?.sample ?? this.#samples) / sampleRate;
  }

  add(samples) {
    const { destination, sampleRate } = this.#context;
    const buffer = new AudioBuffer({ length: samples.length, sampleRate });
    buffer.copyToChannel(Float32Array.from(samples, (sample) => sample / 32768), 0);
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    source.connect(destination);
    source.start(this.#nextFrame() / sampleRate);
    this.#samples += samples.length;
    this.#lastEnded = new Promise((resolve) => (source.onended = resolve));
  }

  /** Resolves once everything added so far has left the loudspeaker. */
  async drained() {
    await this.#lastEnded;
    await sleep(1000 * (HEAD_START_SECONDS + (this.#context.outputLatency ?? 0)));
  }

  get #endFrame() {
    const run = this.#runs.at(-1);
    return run.frame + this.#samples - run.sample;
  }

  #nextFrame() {
    const { currentTime, sampleRate } = this.#context;
    if (this.#runs.length > 0 && !this.isDry) return this.#endFrame;
    const frame = Math.ceil((currentTime + HEAD_START_SECONDS) * sampleRate);
    this.#runs.push({ frame, sample: this.#samples });
    return frame;
  }
}
