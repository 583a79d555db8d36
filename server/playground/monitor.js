// Asks the server each second how it is doing, and writes down what it says.

import { ask, call } from "./api.js";
import { isAllowed, usableKey } from "./derived.js";
import { figuresBetween, totals } from "./metrics.js";
import { state, update } from "./state.js";
import { sleep } from "./waiting.js";

export const READINGS = 60;
const INTERVAL_MS = 1000;
const LISTING_TURNS = 3;
const REFUSED_KEY_TURNS = 10; // each try is a line in the server's log

let looking = Promise.resolve();
/** The run and the models that the schema was fetched for. */
let schemaOf;

/** Looks at the server, after any look that is under way, so that an old answer never replaces a newer one. */
export const look = (also = {}) => (looking = looking.then(() => lookOnce(also)));

/** Never returns. */
export async function monitor() {
  let before = null;
  for (let turn = 0; ; turn++) {
    const interval = sleep(INTERVAL_MS);
    const { refused, key } = state.access;
    await look({ listing: turn % LISTING_TURNS === 0, access: refused && key && turn % REFUSED_KEY_TURNS === 0 });

    // A proxy may keep the metrics private, and speech works without them.
    const after = state.status !== "lost" && isAllowed(state) ? await readTotals().catch(() => null) : null;
    if (before && !after) await look({ access: true });
    update({ readings: [...state.readings, after && figuresBetween(before, after)].slice(-READINGS) });
    before = after;
    await interval;
  }
}

async function lookOnce(also) {
  try {
    const { status } = await (await call("health", { key: "" })).json();
    if (!status) throw new Error("Something else answers in the server's place.");
    const wasAway = ["connecting", "lost"].includes(state.status);
    const isBack = wasAway || (status === "ok" && state.status !== "ok");
    const run = state.run + Number(isBack);
    const [access] = await Promise.all([
      readAccess(isBack || also.access),
      // A full server refuses these, and is still there.
      isBack || also.listing ? readListing(run).catch(() => null) : null,
    ]);
    update({ status, run, access, ...(wasAway && { readings: [] }) });
  } catch {
    update({ status: "lost" });
  }
}

/** Only a 401 shows that a key is wanted: a browser does not say why a socket was refused. */
async function readAccess(afresh) {
  const key = usableKey(state);
  if (!afresh && key === state.access.key) return state.access;
  const refuses = async (key) => (await call("v1/text", { key, json: { input: "." } })).status === 401;
  const needsKey = afresh ? await refuses("") : state.access.needsKey;
  return { needsKey, key, refused: needsKey && (!key || (await refuses(key))) };
}

async function readListing(run) {
  const { voices, uploads = false } = await ask("v1/audio/voices");
  const wanted = JSON.stringify([run, ...new Set(voices.map(({ model }) => model))]);
  const schema = wanted === schemaOf ? state.schema : (await ask("openapi.json"))["x-options"];
  schemaOf = wanted;
  update({ voices: unlessEqual(voices, state.voices), uploads, schema: unlessEqual(schema, state.schema) });
}

/** Keeping the old one leaves alone the list or the field that the user is in. */
const unlessEqual = (fresh, old) => (JSON.stringify(fresh) === JSON.stringify(old) ? old : fresh);

async function readTotals() {
  const response = await call("metrics");
  return response.ok ? totals(await response.text()) : null;
}
