// A form's button that starts a job, and stops it while it runs.

import { element, showMessage } from "./display.js";

export class Toggle {
  #button;
  #labels;
  #errorBox;
  #job;
  #running = null;
  #available = false;

  /** `job` gets a signal, which is aborted when the user stops it and when it ends. Its failure is shown. */
  constructor({ button, stopLabel, errorBox, job }) {
    this.#button = element(button);
    this.#labels = { start: this.#button.textContent, stop: stopLabel };
    this.#errorBox = errorBox;
    this.#job = job;
    this.#button.addEventListener("click", (event) => {
      if (!this.#running) return;
      event.preventDefault(); // stopping must work even if the form has become invalid
      this.stop();
    });
    this.#button.form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (this.#available) this.#start();
    });
  }

  set available(available) {
    this.#available = available;
    this.#render();
  }

  stop() {
    this.#running?.abort();
    this.#running = null;
    this.#render();
  }

  async #start() {
    this.stop();
    const { signal } = (this.#running = new AbortController());
    this.#render();
    showMessage(this.#errorBox, "");
    try {
      await this.#job(signal);
    } catch (error) {
      if (!signal.aborted) showMessage(this.#errorBox, error.message);
    }
    if (!signal.aborted) this.stop();
  }

  #render() {
    this.#button.textContent = this.#running ? this.#labels.stop : this.#labels.start;
    this.#button.classList.toggle("running", Boolean(this.#running));
    this.#button.disabled = !this.#running && !this.#available;
  }
}
