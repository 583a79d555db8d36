// All that the page knows. Facts are written here, `derived.js` draws conclusions, and views only read.

const DRAFT = "evenvox-draft";
const SAMPLE =
  "Good morning! The 7:45 ferry leaves from Pier 3, and a return ticket costs $12.50. " +
  "It is only 4°C on the water, so bring a warm coat.";

/** Each part is replaced and never changed in place, so a view can tell by identity whether it has work to do. */
export const state = {
  /** What `/health` last said, or `connecting` or `lost`. */
  status: "connecting",
  /** Grows each time that the server comes back. What was learnt in an earlier run may no longer hold. */
  run: 0,
  /** Whether the server wants a key, and whether it refused the one that was last tried. */
  access: { needsKey: false, key: "", refused: false },
  voices: [],
  uploads: false,
  /** `x-options` of `/openapi.json`. */
  schema: { common: {}, own: [] },
  /** The figures of each second's metrics, or `null` where there were none. */
  readings: [],

  /** Only this outlives the page. `options` has the fields as typed: by model, and under "" for every model. */
  draft: { text: SAMPLE, voice: null, speed: 1, options: {}, ...savedDraft() },
  key: "",
  /** The search for a voice, while its list is open. */
  search: null,
  readingKind: "words",
  codeKind: "curl",
  copied: null,

  /** The server's answer on how a text is read. */
  reading: null,
  // The latest run of each job, as `jobs.js` keeps it.
  speech: {},
  crowd: {},
  upload: {},
  removal: {},
};

const watchers = [];
let isDue = false;

export function update(parts) {
  Object.assign(state, parts);
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    for (const watcher of watchers) watcher(state);
  });
}

export const amend = (part, fields) => update({ [part]: { ...state[part], ...fields } });

/** Calls `watcher` at the start, and after every change. */
export function watch(watcher) {
  watchers.push(watcher);
  update({});
}

/** For what is costly: calls `watcher` with the list that `select` gives, whenever an item of it is another. */
export function watchOnly(select, watcher) {
  let before;
  watch(() => {
    const now = select(state);
    if (before?.every((item, index) => item === now[index])) return;
    before = now;
    watcher(...now);
  });
}

// A browser that blocks cookies blocks this storage too, and the page works without it.
function savedDraft() {
  try {
    return JSON.parse(sessionStorage.getItem(DRAFT));
  } catch {}
}

watchOnly(
  ({ draft }) => [draft],
  (draft) => {
    try {
      sessionStorage.setItem(DRAFT, JSON.stringify(draft));
    } catch {}
  },
);
