// The text and the speed.

import { MAX_CHARACTERS, textProblem } from "./derived.js";
import { element, set, show } from "./display.js";
import { amend, state, watchOnly } from "./state.js";

element("text").addEventListener("input", ({ target }) => amend("draft", { text: target.value }));
element("speed").addEventListener("input", ({ target }) => amend("draft", { speed: target.valueAsNumber }));

watchOnly(
  ({ draft }) => [draft.text, draft.speed],
  (text, speed) => {
    set("text", { value: text });
    element("text").setCustomValidity(textProblem(state));
    const counts = [text.length, MAX_CHARACTERS].map((count) => count.toLocaleString("en"));
    show("length", counts.join(" / "), { bad: text.length > MAX_CHARACTERS });
    set("speed", { valueAsNumber: speed });
    show("speed-shown", `${speed.toFixed(2)}×`);
  },
);
