// Keeps the snippet in step with the request, and copies it.

import { element, show } from "./display.js";
import { currentRequest, onRequestChange } from "./request.js";
import * as snippets from "./snippets.js";

export function showCode() {
  onRequestChange(render);
  element("languages").addEventListener("change", render);
  element("copy").addEventListener("click", async () => {
    show("copy", (await copy(element("code"))) ? "Copied" : "Selected");
    setTimeout(() => show("copy", "Copy"), 2000);
  });
}

function render() {
  const language = element("languages").querySelector(":checked").value;
  show("code", snippets[language](currentRequest()));
}

async function copy(source) {
  try {
    await navigator.clipboard.writeText(source.textContent);
    return true;
  } catch {
    // Plain HTTP to another machine has no clipboard API.
    getSelection().selectAllChildren(source);
    return document.execCommand("copy");
  }
}
