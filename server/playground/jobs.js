// Work that the user starts and may stop. The part of the state with a job's name is its latest run.

import { amend, state, update } from "./state.js";

const controllers = {};

/** `work` gets a signal, aborted when the job stops for any reason, and `report`, which writes to the job's part. */
export async function start(job, work) {
  stop(job);
  const { signal } = (controllers[job] = new AbortController());
  const report = (fields) => signal.aborted || amend(job, fields);
  update({ [job]: { running: true, run: state.run } });
  try {
    await work(signal, report);
  } catch (error) {
    report(failed(error));
  }
  if (!signal.aborted) stop(job);
}

export function stop(job) {
  controllers[job]?.abort();
  amend(job, { running: false });
}

/** The failure, with the circumstances in which it holds. */
export const failed = ({ message }) => ({ failure: { message, run: state.run, key: state.key, draft: state.draft } });
