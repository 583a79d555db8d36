// Puts values on the page, always as text.

export const element = (id) => document.getElementById(id);

export const NOTHING = "–";
export const milliseconds = (ms) => (ms === undefined ? NOTHING : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`);

export function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Writing the same value again would move a caret, or make a screen reader repeat it. */
export function set(id, properties) {
  const target = element(id);
  for (const [name, value] of Object.entries(properties)) if (target[name] !== value) target[name] = value;
}

export function show(id, text, { bad = false } = {}) {
  set(id, { textContent: String(text) });
  element(id).classList.toggle("bad", bad);
}

/** An empty message hides its box. */
export const showMessage = (id, message) => set(id, { textContent: message, hidden: !message });
