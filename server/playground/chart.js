// A bar for each of the last minute's seconds, on a scale that starts at zero.

import { NOTHING, element } from "./display.js";

const BARS = 60;
const BAR_WIDTH = 0.68;

export class Chart {
  #figure = element("chart").content.firstElementChild.cloneNode(true);
  #values = Array(BARS).fill(null);
  #format;

  constructor(name, format) {
    this.#format = format;
    this.#part(".name").textContent = name;
    element("charts").append(this.#figure);
  }

  /** `null` leaves a gap, and the figure above the chart keeps the latest value that is still in view. */
  add(value) {
    this.#values = [...this.#values.slice(1), value];
    const latest = this.#values.findLast((value) => value !== null);
    const ceiling = roundUp(Math.max(1, ...this.#values));
    const bars = this.#values.map((value, x) => `M${x} ${ceiling}v${-value}h${BAR_WIDTH}V${ceiling}z`);
    this.#part(".latest").textContent = latest === undefined ? NOTHING : this.#format(latest);
    this.#part(".ceiling").textContent = ceiling;
    this.#part("svg").setAttribute("viewBox", `0 0 ${BARS} ${ceiling}`);
    this.#part("path").setAttribute("d", bars.join(""));
  }

  #part(selector) {
    return this.#figure.querySelector(selector);
  }
}

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 3, 4, 6, 8, 10].find((step) => step * power >= value) * power;
}
