// HTTP requests to the server.

import { address } from "./address.js";
import { usableKey } from "./derived.js";
import { state } from "./state.js";

export const LOST = "The connection to the server was lost.";
const PATIENCE_MS = 10_000;

/** The response, whatever its status. With `json`, it is a POST. */
export function call(route, { key = usableKey(state), json, ...options } = {}) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  if (json) {
    headers["Content-Type"] = "application/json";
    Object.assign(options, { method: "POST", body: JSON.stringify(json) });
  }
  return fetch(address(route), { cache: "no-store", headers, signal: AbortSignal.timeout(PATIENCE_MS), ...options });
}

/** The JSON of a good response, or an error with the server's own words. */
export async function ask(route, options) {
  const response = await call(route, options).catch(() => Promise.reject(new Error(LOST)));
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  throw new Error(`The server answered: ${body?.error?.message ?? `status ${response.status}`}`);
}
