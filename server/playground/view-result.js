// The speech as it is heard: its words, its progress, its figures and its file.

import { NOTHING, element, make, milliseconds, set, show } from "./display.js";
import { state, watch } from "./state.js";
import { Transcript } from "./transcript.js";

const USUAL_LETTER_SECONDS = 0.075;
const MOST_OF_UNFINISHED = 0.95;

let transcript, transcribed, fileUrl;

element("download").addEventListener("click", () => {
  URL.revokeObjectURL(fileUrl);
  fileUrl = URL.createObjectURL(state.speech.file);
  make("a", { download: "speech.wav", href: fileUrl }).click();
});

watch(({ speech }) => {
  const { request, running, words = [], file, playedSeconds = 0, receivedSeconds, underruns } = speech;
  if (!transcript || request !== transcribed) transcript = new Transcript(element("transcript"));
  transcribed = request;
  transcript.follow(words, playedSeconds);
  if (!running) transcript.clearHighlight();

  set("progress", { value: progress(speech) });
  show("activity", activity(speech), { bad: Boolean(running && speech.isStarved) });
  show("first-audio", milliseconds(speech.firstAudioMs));
  show("duration-name", receivedSeconds && !file ? "Received" : "Length");
  show("duration", receivedSeconds ? `${receivedSeconds.toFixed(1)} s` : NOTHING);
  show("underruns", receivedSeconds ? underruns : NOTHING, { bad: underruns > 0 });
  set("download", { disabled: !file });
});

/** Until all the audio has come, its length is estimated from the text that is left. */
function progress({ request, words, file, playedSeconds, receivedSeconds }) {
  if (!receivedSeconds) return 0;
  if (file) return playedSeconds / receivedSeconds;
  const letters = (text) => text.replace(/\s/g, "").length;
  const left = Math.max(0, letters(request.text) - letters(words.map(({ text }) => text).join("")));
  const estimate = (words.at(-1)?.end ?? 0) + (left * USUAL_LETTER_SECONDS) / (request.speed ?? 1);
  return playedSeconds / Math.max(estimate, receivedSeconds / MOST_OF_UNFINISHED);
}

function activity({ running, receivedSeconds, isFetchingVoice, isStarved, isMuted, failure }) {
  if (!running) return "";
  if (!receivedSeconds) return isFetchingVoice ? "The server is fetching this voice…" : "Waiting for the first audio…";
  if (isMuted) return "Waiting for the browser to play sound…";
  if (isStarved) return "Waiting for more audio…";
  return failure ? "Playing what had arrived" : "";
}
