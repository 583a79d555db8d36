// How the text will be read, which the server is asked whenever the typing pauses.

import { LOST, ask } from "./api.js";
import { currentRequest, currentVoice, isAllowed, textProblem } from "./derived.js";
import { element, make } from "./display.js";
import { update, watchOnly } from "./state.js";

const PAUSE_MS = 350;
const RETRY_MS = 2000;

let timer, controller;

element("reading-kinds").addEventListener("change", ({ target }) => update({ readingKind: target.value }));

/** Why there can be no reading now, if there cannot. */
function obstacle(state) {
  if (["connecting", "lost"].includes(state.status)) return "Waiting for the server.";
  if (!isAllowed(state)) return "Needs the key.";
  // Asking would make the server download each voice that is merely looked at.
  if (currentVoice(state)?.installed === false) return "Shown once the voice has been fetched, at its first speech.";
  return textProblem(state);
}

function question(state) {
  const { text, ...options } = currentRequest(state);
  return JSON.stringify({ input: text, ...options, phonemes: state.readingKind === "phonemes" || undefined });
}

watchOnly(
  (state) => [question(state), obstacle(state), state.run],
  (asked, blocked) => {
    clearTimeout(timer);
    controller?.abort();
    if (blocked) return;
    const { signal } = (controller = new AbortController());
    timer = setTimeout(async function read() {
      const answer = await ask("v1/text", { json: JSON.parse(asked), signal }).catch(({ message }) => ({ message }));
      if (signal.aborted) return;
      // Saying that the server is away is the monitor's job, since only it can tell when that stops being true.
      if (answer.message === LOST) timer = setTimeout(read, RETRY_MS);
      else update({ reading: { ...answer, asked } });
    }, PAUSE_MS);
  },
);

watchOnly(
  (state) => [state.reading, obstacle(state), state.reading?.asked !== question(state)],
  (reading, blocked, isOutdated) => {
    element("reading").setAttribute("aria-busy", !blocked && isOutdated);
    element("reading").replaceChildren(blocked ? hint(blocked) : reading ? shown(reading) : "");
  },
);

const hint = (text) => make("p", { className: "hint" }, text);

function shown({ message, sentences, words }) {
  if (message) return make("p", { className: "bad" }, message);
  if (sentences.length === 0) return hint("There is nothing to say in this text.");
  if (!words) return make("ol", {}, ...sentences.map((sentence) => make("li", { dir: "auto" }, sentence)));
  const pair = ({ text, phonemes }) => make("div", {}, make("dt", {}, text), make("dd", { dir: "ltr" }, phonemes));
  return make("dl", { dir: "auto" }, ...words.map(pair));
}
