// `WS /v1/stream`: a socket that speaks one utterance at a time.

import { address } from "./address.js";
import { LOST } from "./api.js";
import { isAllowed, usableKey } from "./derived.js";
import { look } from "./monitor.js";
import { state } from "./state.js";

/** A browser cannot put a header on a WebSocket, and a URL would leave the key in a proxy's log. */
const subprotocols = (key) => (key ? ["evenvox", `evenvox-key.${encodeURIComponent(key)}`] : []);

/** Browsers hide the answer to a handshake from the page, so the server is asked over HTTP. */
async function causeOfRefusal() {
  await look({ access: true });
  if (state.status !== "ok") return LOST;
  if (!isAllowed(state)) return "The server needs its API key to speak.";
  return "The server answers, but refused the WebSocket. Its log has the reason, unless a proxy does not pass WebSockets.";
}

export class Stream {
  #socket = new WebSocket(address("v1/stream").replace("http", "ws"), subprotocols(usableKey(state)));
  #ended;

  /** Aborting `signal` closes the socket, which cancels its utterance and rejects whatever waits on it. */
  static async open(signal) {
    signal.throwIfAborted();
    const stream = new Stream(signal);
    try {
      await Promise.race([stream.#ended, new Promise((resolve) => (stream.#socket.onopen = resolve))]);
    } catch {
      signal.throwIfAborted();
      throw new Error(await causeOfRefusal());
    }
    return stream;
  }

  constructor(signal) {
    this.#socket.binaryType = "arraybuffer";
    this.#ended = new Promise((_, reject) => {
      this.#socket.onclose = () => reject(new Error(LOST));
      signal.addEventListener("abort", () => {
        this.#socket.close();
        reject(signal.reason);
      });
    });
  }

  /** Resolves once all the audio has come. `onFirstAudio` gets the milliseconds since the request was sent. */
  speak(request, { onFirstAudio, onAudio, onWords }) {
    const sentAt = performance.now();
    let heard = false;
    const finished = new Promise((resolve, reject) => {
      this.#socket.onmessage = ({ data }) => {
        if (data instanceof ArrayBuffer) {
          if (!heard) onFirstAudio(performance.now() - sentAt);
          heard = true;
          onAudio(new Int16Array(data));
          return;
        }
        const frame = JSON.parse(data);
        if (frame.type === "words") onWords(frame.words);
        else if (frame.type === "error") reject(new Error(`The server answered: ${frame.message}`));
        else if (frame.type === "done" && frame.reason === "finished") resolve();
        else if (frame.type === "done") reject(new Error("The server stopped before the end."));
      };
    });
    this.#socket.send(JSON.stringify({ type: "start", format: "pcm", end: true, ...request }));
    return Promise.race([this.#ended, finished]);
  }
}
