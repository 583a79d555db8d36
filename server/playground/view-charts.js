// A bar for each of the last minute's seconds, on a scale that starts at zero.

import { isAllowed } from "./derived.js";
import { NOTHING, element, milliseconds, show } from "./display.js";
import { READINGS } from "./monitor.js";
import { watch, watchOnly } from "./state.js";

const BAR_WIDTH = 0.68;

chart("streams", "Active streams", String);
chart("firstAudioMs", "First audio, mean", milliseconds);
chart("batchSize", "Batch size, mean", (size) => size.toFixed(1));

watch((state) => {
  const isMissing = state.status === "lost" || state.readings.at(-1) === null;
  const cause = state.status === "lost" || isAllowed(state) ? "No metrics" : "Needs the key";
  show("charts-hint", isMissing ? cause : "All clients, last minute");
});

function chart(name, title, format) {
  const figure = element("chart").content.firstElementChild.cloneNode(true);
  const part = (selector) => figure.querySelector(selector);
  part(".name").textContent = title;
  element("charts").append(figure);

  watchOnly(
    ({ readings, status }) => [readings, status],
    (readings, status) => {
      const values = readings.map((reading) => reading?.[name] ?? null);
      // A second with no first audio has no mean, so the one before stands, but only while the server reports.
      const latest = status !== "lost" && readings.at(-1) ? values.findLast((value) => value !== null) : undefined;
      const ceiling = roundUp(Math.max(1, ...values));
      const left = READINGS - values.length;
      const bars = values.map((value, x) => `M${left + x} ${ceiling}v${-value}h${BAR_WIDTH}V${ceiling}z`);
      part(".latest").textContent = latest === undefined ? NOTHING : format(latest);
      part(".ceiling").textContent = ceiling;
      part("svg").setAttribute("viewBox", `0 0 ${READINGS} ${ceiling}`);
      part("path").setAttribute("d", bars.join(""));
    },
  );
}

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 3, 4, 6, 8, 10].find((step) => step * power >= value) * power;
}
