// The API key. Its field appears once the server asks for one, and the key is kept nowhere else.

import { element, showMessage } from "./display.js";

const field = element("key");
let refused = null;

/** Empty unless it could be a key, since a header cannot hold just any character. */
const currentKey = () => (field.validity.patternMismatch ? "" : field.value.trim());

export const needsKey = () => !element("key-field").hidden;

export function offerKeyField() {
  element("key-field").hidden = false;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

export const keyHeaders = () => (currentKey() ? { Authorization: `Bearer ${currentKey()}` } : {});

/** A browser cannot put a header on a WebSocket, and a URL would leave the key in a proxy's log. */
export const keySubprotocols = () => (currentKey() ? ["evenvox", `evenvox-key.${encodeURIComponent(currentKey())}`] : []);

/** Makes a request that needs the key, and shows whether it was taken. A refused key is not tried again. */
export async function tryKey(request) {
  const key = currentKey();
  if (key === refused) return null;
  const response = await request();
  refused = response.status === 401 ? key : null;
  if (refused !== null) offerKeyField();
  showMessage("key-error", refused ? "The server does not accept this key." : "");
  return response;
}
