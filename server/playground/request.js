// The text, the voice and the speed.

import { element, show } from "./display.js";

const MAX_CHARACTERS = 5000; // all the audio is kept in memory for the download

const [text, voice, speed] = ["text", "voice", "speed"].map(element);
let sampleRates = new Map();

/** An option that is `undefined` is left to the server. */
export const currentRequest = () => ({
  text: text.value.replace(/\p{Surrogate}/gu, "\ufffd"), // half of a pair has no UTF-8
  voice: voice.value || undefined,
  speed: speed.valueAsNumber === 1 ? undefined : speed.valueAsNumber,
});

export const sampleRateOf = (voiceId) => sampleRates.get(voiceId);

export function onRequestChange(listener) {
  element("speech").addEventListener("input", listener);
  listener();
}

export function offerVoices(voices) {
  const chosen = voice.value;
  sampleRates = new Map(voices.map(({ id, sample_rate }) => [id, sample_rate]));
  voice.replaceChildren(...voices.map(({ id, name }) => new Option(name, id, false, id === chosen)));
  voice.dispatchEvent(new Event("input", { bubbles: true }));
}

onRequestChange(() => {
  const { length } = text.value;
  const tooLong = length > MAX_CHARACTERS;
  const limit = MAX_CHARACTERS.toLocaleString("en");
  if (tooLong) text.setCustomValidity(`The playground speaks up to ${limit} characters. The API takes more.`);
  else text.setCustomValidity(text.value.trim() ? "" : "Type something to say.");
  show("length", `${length.toLocaleString("en")} / ${limit}`, { bad: tooLong });
  show("speed-shown", `${speed.valueAsNumber.toFixed(2)}×`);
});
