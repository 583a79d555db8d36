// `WS /v1/stream`: a socket that speaks one utterance at a time.

import { address } from "./address.js";
import { keySubprotocols, offerKeyField } from "./key.js";

const LOST = "The connection to the server was lost.";
// Browsers hide the answer to a handshake from the page.
const REFUSED = "The server did not accept the connection. Check the API key, if it needs one; its log has the reason.";

export class Stream {
  #socket = new WebSocket(address("v1/stream").replace("http", "ws"), keySubprotocols());
  #ended;
  #hasOpened = false;

  /** Aborting `signal` closes the socket, which cancels its utterance and rejects whatever waits on it. */
  static async open(signal) {
    signal.throwIfAborted();
    const stream = new Stream(signal);
    await Promise.race([stream.#ended, new Promise((resolve) => (stream.#socket.onopen = resolve))]);
    stream.#hasOpened = true;
    return stream;
  }

  constructor(signal) {
    this.#socket.binaryType = "arraybuffer";
    this.#ended = new Promise((_, reject) => {
      this.#socket.onclose = () => {
        if (!this.#hasOpened && !signal.aborted) offerKeyField();
        reject(new Error(this.#hasOpened ? LOST : REFUSED));
      };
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
