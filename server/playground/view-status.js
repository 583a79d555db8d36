// How the server is, and the field for its key.

import { keyProblem, usableKey } from "./derived.js";
import { element, set, show, showMessage } from "./display.js";
import { update, watch } from "./state.js";

const STATUSES = {
  connecting: ["Connecting", ""],
  ok: ["Ready", ""],
  warming_up: ["Warming up", "The server is warming up its models. You can speak as soon as it is done."],
  no_worker: ["Recovering", "The server has lost its workers. You can speak as soon as one is back."],
  draining: ["Shutting down", "The server is shutting down. Speech under way may finish, but nothing new can start."],
  lost: ["Disconnected", "The connection to the server was lost. This page reconnects when it is back."],
};

element("key").addEventListener("input", ({ target }) => update({ key: target.value.trim() }));

watch((state) => {
  const { status, access, key } = state;
  const [label, notice] = STATUSES[status] ?? ["Not ready", `The server cannot speak now: ${status}.`];
  const isLocked = status === "ok" && access.needsKey && (!key || keyProblem(state));
  document.body.dataset.state = isLocked ? "locked" : status;
  show("state", isLocked ? "Needs its key" : label);
  showMessage("notice", notice);

  set("key-field", { hidden: !access.needsKey });
  showMessage("key-error", status === "lost" ? "" : keyProblem(state));
  // A key that was refused may be tried again, since the server may have changed.
  const isUnusable = access.needsKey && !usableKey(state);
  element("key").setCustomValidity(isUnusable ? keyProblem(state) || "Type the server's API key." : "");
});
