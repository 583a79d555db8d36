// The spoken words, with the current one highlighted.

import { make } from "./display.js";

const UNSPACED = /[\p{Script_Extensions=Han}\p{Script_Extensions=Hiragana}\p{Script_Extensions=Katakana}]/u;

export class Transcript {
  #box;
  #words = [];
  #reached = 0;
  #current;

  constructor(box) {
    this.#box = box;
    box.replaceChildren();
  }

  /** `words` only ever grows, and so does `seconds`. */
  follow(words, seconds) {
    this.#add(words.slice(this.#words.length));
    this.#advanceTo(seconds);
  }

  #add(words) {
    for (const { text, start } of words) {
      const span = make("span", {}, text);
      const spaced = this.#words.length > 0 && !UNSPACED.test(text[0]);
      this.#box.append(spaced ? " " : "", span);
      this.#words.push({ span, start });
    }
  }

  /** A word stays lit until the next begins, so that the highlight does not flicker between them. */
  #advanceTo(seconds) {
    while (this.#words[this.#reached]?.start < seconds) {
      this.clearHighlight();
      this.#current = this.#words[this.#reached++].span;
      this.#current.className = "spoken";
      this.#current.setAttribute("aria-current", "true");
      // Only the box scrolls; `scrollIntoView` would also drag the page back from the charts.
      this.#box.scrollTop = this.#current.offsetTop - this.#box.clientHeight / 2;
    }
  }

  clearHighlight() {
    this.#current?.removeAttribute("aria-current");
  }
}
