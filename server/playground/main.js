// Joins the parts of the page.

import { Chart } from "./chart.js";
import { showCode } from "./code.js";
import { runCrowd } from "./crowd.js";
import { element, milliseconds, show, showMessage } from "./display.js";
import { monitor } from "./monitor.js";
import { offerVoices } from "./request.js";
import { speak } from "./speak.js";
import { Toggle } from "./toggle.js";

const STATES = {
  ready: { label: "Ready", notice: "" },
  warming: { label: "Warming up", notice: "The server is warming up its models. You can speak as soon as it is done." },
  lost: { label: "Disconnected", notice: "The server is not answering. This page reconnects when it is back." },
};

const speech = new Toggle({ button: "speak", stopLabel: "Stop", errorBox: "speech-error", job: speak });
const crowd = new Toggle({ button: "listen", stopLabel: "Stop listeners", errorBox: "crowd-error", job: runCrowd });
const charts = {
  streams: new Chart("Active streams", String),
  firstAudioMs: new Chart("First audio, mean", milliseconds),
  batchSize: new Chart("Batch size, mean", (size) => size.toFixed(1)),
};

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") speech.stop();
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    element("speech").requestSubmit();
  }
});

showCode();
monitor({
  onVoices: offerVoices,
  onState(state) {
    document.body.dataset.state = state;
    show("state", STATES[state].label);
    showMessage("notice", STATES[state].notice);
    speech.available = crowd.available = state === "ready";
  },
  onFigures(figures) {
    show("charts-hint", figures ? "All clients, last minute" : "No metrics", { bad: !figures });
    for (const [name, chart] of Object.entries(charts)) chart.add(figures?.[name] ?? null);
  },
});
