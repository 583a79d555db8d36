// The request as code, to copy.

import { currentRequest } from "./derived.js";
import { element, show } from "./display.js";
import * as snippets from "./snippets.js";
import { update, watch } from "./state.js";

element("code-kinds").addEventListener("change", ({ target }) => update({ codeKind: target.value }));
element("copy").addEventListener("click", async () => {
  update({ copied: (await copy(element("code"))) ? "Copied" : "Selected" });
  setTimeout(() => update({ copied: null }), 2000);
});

watch((state) => {
  show("code", snippets[state.codeKind](currentRequest(state), state.access.needsKey));
  show("copy", state.copied ?? "Copy");
});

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
