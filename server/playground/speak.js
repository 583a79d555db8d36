// Speaks the request aloud, and shows how it went.

import { NOTHING, element, milliseconds, show } from "./display.js";
import { Player } from "./player.js";
import { currentRequest, sampleRateOf } from "./request.js";
import { Stream } from "./stream.js";
import { Transcript } from "./transcript.js";
import { wavFile } from "./wav.js";

const download = element("download");
const link = Object.assign(document.createElement("a"), { download: "speech.wav" });
download.addEventListener("click", () => link.click());

export async function speak(signal) {
  const request = currentRequest();
  const sampleRate = sampleRateOf(request.voice);
  // Made before the first `await`: browsers allow sound only in answer to a click or a key.
  const context = new AudioContext({ sampleRate });
  signal.addEventListener("abort", () => context.close());
  const player = new Player(context);
  const transcript = new Transcript(element("transcript"));
  const chunks = [];
  clearResult();
  follow(player, transcript, signal);

  const stream = await Stream.open(signal);
  await stream.speak(
    { ...request, sample_rate: sampleRate, timestamps: true },
    {
      onFirstAudio: (ms) => show("first-audio", milliseconds(ms)),
      onWords: (words) => transcript.add(words),
      onAudio(samples) {
        player.add(samples);
        chunks.push(samples);
        show("duration", `${player.receivedSeconds.toFixed(1)} s`);
        show("underruns", player.underruns, { bad: player.underruns > 0 });
      },
    },
  );
  if (chunks.length === 0) throw new Error("There is nothing to say in this text.");
  // Offered only now, so that a broken stream never becomes a file that looks complete.
  link.href = URL.createObjectURL(wavFile(chunks, sampleRate));
  download.disabled = false;
  await player.drained();
}

function clearResult() {
  for (const figure of ["first-audio", "duration", "underruns"]) show(figure, NOTHING);
  download.disabled = true;
  URL.revokeObjectURL(link.href);
}

function follow(player, transcript, signal) {
  const draw = () => {
    transcript.advanceTo(player.playedSeconds);
    element("progress").value = player.playedSeconds / player.receivedSeconds || 0;
  };
  let frame = requestAnimationFrame(function again() {
    draw();
    frame = requestAnimationFrame(again);
  });
  signal.addEventListener("abort", () => {
    cancelAnimationFrame(frame);
    draw(); // a hidden tab gets no frames
    transcript.clearHighlight();
  });
}
