// Speaks the request aloud, and reports how it goes.

import { currentRequest, currentVoice } from "./derived.js";
import { failed } from "./jobs.js";
import { Player } from "./player.js";
import { state } from "./state.js";
import { Stream } from "./stream.js";
import { wavFile } from "./wav.js";

const REPORT_MS = 30;

export async function speak(signal, report) {
  const request = currentRequest(state);
  const { sample_rate: sampleRate, installed } = currentVoice(state);
  // Made before the first `await`: browsers allow sound only in answer to a click or a key.
  const context = new AudioContext({ sampleRate });
  const player = new Player(context);
  const chunks = [];
  let isReceiving = true;

  function reportPlayback() {
    const { playedSeconds, receivedSeconds } = player;
    const isStarved = isReceiving && player.isDry;
    report({ playedSeconds, receivedSeconds, isStarved, isMuted: context.state === "suspended" });
    // A silence counts from its start, since the audio that would end it may never come.
    if (isReceiving) report({ underruns: player.gaps + Number(isStarved) });
  }

  const timer = setInterval(reportPlayback, REPORT_MS);
  signal.addEventListener("abort", () => {
    clearInterval(timer);
    context.close();
  });
  report({ request, words: [], isFetchingVoice: installed === false });

  try {
    const stream = await Stream.open(signal);
    await stream.speak(
      { ...request, sample_rate: sampleRate, timestamps: true },
      {
        onFirstAudio: (firstAudioMs) => report({ firstAudioMs }),
        onWords: (words) => report({ words: [...state.speech.words, ...words] }),
        onAudio(samples) {
          player.add(samples);
          chunks.push(samples);
        },
      },
    );
    if (chunks.length === 0) throw new Error("There is nothing to say in this text.");
    // Only now, so that a broken stream never becomes a file that looks complete.
    report({ file: wavFile(chunks, sampleRate), underruns: player.gaps });
  } catch (error) {
    reportPlayback();
    report(failed(error));
  }
  isReceiving = false;
  reportPlayback();
  if (chunks.length > 0) await player.drained(); // after a failure too: what has come is still worth hearing
  reportPlayback();
}
