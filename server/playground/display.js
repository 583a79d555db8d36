// Puts values on the page, always as text.

export const element = (id) => document.getElementById(id);

export const NOTHING = "–";
export const milliseconds = (ms) => `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;

export function show(id, text, { bad = false } = {}) {
  const target = element(id);
  // Writing the same text again would make a screen reader repeat it.
  if (target.textContent !== String(text)) target.textContent = text;
  target.classList.toggle("bad", bad);
}

/** An empty message hides its box. */
export function showMessage(id, message) {
  show(id, message);
  element(id).hidden = !message;
}
