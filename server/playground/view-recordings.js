// Adding a voice from a recording, and deleting one.

import { ask } from "./api.js";
import { currentVoice, failureOf } from "./derived.js";
import { element, set, showMessage } from "./display.js";
import { start } from "./jobs.js";
import { look } from "./monitor.js";
import { amend, state, update, watch } from "./state.js";

const [dialog, form] = ["recording", "upload"].map(element);

element("add-voice").addEventListener("click", () => dialog.showModal());
element("close-recording").addEventListener("click", () => dialog.close());
const forgetFailure = () => state.upload.running || update({ upload: {} });
form.addEventListener("input", forgetFailure);
dialog.addEventListener("close", forgetFailure);

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const body = new FormData(form);
  if (!body.get("transcript").trim()) body.delete("transcript");
  start("upload", async (signal) => {
    const { id } = await ask("v1/audio/voices", { method: "POST", body, signal });
    await look({ listing: true });
    amend("draft", { voice: { id } });
    form.reset();
    dialog.close();
  });
});

element("delete-voice").addEventListener("click", () => {
  const { id, name } = currentVoice(state);
  if (!confirm(`Delete the voice “${name}” and its recording from the server?`)) return;
  start("removal", async (signal) => {
    await ask(`v1/audio/voices/${encodeURIComponent(id)}`, { method: "DELETE", signal });
    await look({ listing: true });
    if (state.draft.voice?.id === id) amend("draft", { voice: null });
  });
});

watch((state) => {
  const { status, uploads, upload, removal } = state;
  const isAway = status !== "ok";
  set("add-voice", { hidden: !uploads, disabled: isAway });
  set("delete-voice", { hidden: !uploads || !currentVoice(state)?.removable, disabled: isAway || Boolean(removal.running) });
  set("send-recording", { textContent: upload.running ? "Adding…" : "Add", disabled: isAway || Boolean(upload.running) });
  // An upload goes on when its dialog is closed, and its failure must still be seen.
  showMessage("upload-error", failureOf(state, "upload"));
  showMessage("voice-error", failureOf(state, "removal") || (dialog.open ? "" : failureOf(state, "upload")));
});
