// The client side of a walk. The server holds its state, so a tab that the camera app evicted from memory can resume.

import { api, Refusal } from "./api.js";

const WALK_KEY = "ring walk";
const PENDING_KEY = "ring pending photos";
const INFERENCE_TIMEOUT_S = 120;
const POLL_INTERVAL_MS = 300;
// After these statuses the server's state may differ from ours. 0 means that no response arrived.
const RESYNC_STATUSES = [0, 409, 503];

/** The latest state that the server reported, or null. */
export let walk = null;

function setWalk(state) {
  walk = state;
  sessionStorage.setItem(WALK_KEY, walk.id);
}

export function clearWalk() {
  walk = null;
  sessionStorage.removeItem(WALK_KEY);
  sessionStorage.removeItem(PENDING_KEY);
}

/** Ids of the photos that this tab uploaded, and whose instruction it has not displayed. */
const getPendingIds = () => JSON.parse(sessionStorage.getItem(PENDING_KEY)) ?? [];
const isLastStepPending = () => getPendingIds().includes(walk.steps.at(-1)?.photo_id);

/** Fetch the walk until no request for it is in progress. */
async function syncWalk(onBusy = () => {}) {
  const deadlineMs = Date.now() + 1000 * INFERENCE_TIMEOUT_S;
  for (;;) {
    setWalk(await api("GET", `/walks/${sessionStorage.getItem(WALK_KEY)}`));
    if (!walk.is_busy) return;
    if (Date.now() > deadlineMs) throw new Refusal(0, `The server is still busy with a photo after ${INFERENCE_TIMEOUT_S} s.`);
    onBusy();
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
  }
}

/** Load this tab's walk, if any. Returns true if its last instruction has not been displayed yet. */
export async function resumeWalk(onBusy) {
  if (!sessionStorage.getItem(WALK_KEY)) return false;
  await syncWalk(onBusy);
  if (!isLastStepPending()) return false;
  sessionStorage.removeItem(PENDING_KEY);
  return true;
}

export async function startWalk(goal, save) {
  setWalk(await api("POST", "/walks", { json: { goal, save }, seconds: INFERENCE_TIMEOUT_S }));
}

export function endWalk() {
  api("DELETE", `/walks/${walk.id}`).catch(() => {}); // otherwise it expires
  clearWalk();
}

/** Resolves only if the last step of `walk` is the result of `file`. */
export async function submitPhoto(file) {
  if (isLastStepPending()) await undoStep();
  const photoId = crypto.getRandomValues(new Uint32Array(2)).join("-"); // randomUUID needs HTTPS
  sessionStorage.setItem(PENDING_KEY, JSON.stringify([...getPendingIds(), photoId]));
  const stepCount = walk.steps.length;
  const upload = async () => {
    const path = `/walks/${walk.id}/steps/${walk.steps.length + 1}?photo_id=${photoId}`;
    setWalk(await api("PUT", path, { file, seconds: INFERENCE_TIMEOUT_S }));
  };
  try {
    await upload();
  } catch (error) {
    if (!RESYNC_STATUSES.includes(error.status)) throw error;
    await syncWalk();
    if (walk.steps.at(-1)?.photo_id !== photoId) {
      // An earlier upload succeeded without a response. Its instruction was never followed, so this photo replaces it.
      if (isLastStepPending()) await undoStep();
      if (error.status !== 409) throw error;
      if (walk.steps.length !== stepCount) throw new Refusal(409, "This walk was changed by another tab or an earlier request.");
      await upload();
    }
  }
  sessionStorage.removeItem(PENDING_KEY);
}

/** The photo that `step.target.box` refers to, as a Blob, or null if it cannot be fetched. */
export const fetchPreview = (step) => api("GET", `/walks/${walk.id}/steps/${step.step}/photo`).catch(() => null);

export async function undoStep() {
  const stepCount = walk.steps.length;
  try {
    setWalk(await api("DELETE", `/walks/${walk.id}/steps/${stepCount}`));
  } catch (error) {
    if (!RESYNC_STATUSES.includes(error.status)) throw error;
    await syncWalk();
    if (walk.steps.length === stepCount + 1 && isLastStepPending()) {
      await undoStep(); // the step that was never displayed
      await undoStep();
    }
    if (walk.steps.length !== stepCount - 1) throw error;
  }
}
