// The buttons that start and stop speech and the listeners, and the listeners' figures.

import { runCrowd } from "./crowd.js";
import { canSpeak, failureOf } from "./derived.js";
import { NOTHING, element, milliseconds, set, show, showMessage } from "./display.js";
import { start, stop } from "./jobs.js";
import { speak } from "./speak.js";
import { state, watch } from "./state.js";

function toggle(job, button, stopLabel, work) {
  const startLabel = element(button).textContent;
  element(button).addEventListener("click", (event) => {
    // The second click of a double click would undo the first.
    const isRepeat = event.detail > 1;
    if (!isRepeat && !state[job].running) return;
    event.preventDefault(); // stopping must work even if the form has become invalid
    if (!isRepeat) stop(job);
  });
  element(job).addEventListener("submit", (event) => {
    event.preventDefault();
    if (canSpeak(state)) start(job, work);
  });
  addEventListener("pagehide", () => stop(job));

  watch(() => {
    const { running = false } = state[job];
    set(button, { textContent: running ? stopLabel : startLabel, disabled: !running && !canSpeak(state) });
    element(button).classList.toggle("running", running);
    showMessage(`${job}-error`, failureOf(state, job));
  });
}

toggle("speech", "speak", "Stop", speak);
toggle("crowd", "listen", "Stop listeners", (...job) => runCrowd(element("crowd-size").valueAsNumber, ...job));

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.repeat || element("recording").open) return;
  if (event.key === "Escape") stop("speech");
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    element("speech").requestSubmit();
  }
});

watch(({ crowd, run }) => {
  const { running, joined, utterances, p95Ms, ranDry } = crowd.running || crowd.run === run ? crowd : {};
  show("crowd-connected", joined === undefined ? NOTHING : running ? joined : 0);
  show("crowd-first-audio", milliseconds(p95Ms));
  show("crowd-ran-dry", utterances ? `${ranDry} of ${utterances}` : NOTHING, { bad: ranDry > 0 });
});
