// The dashboard's link, goal box and stop button.

import { api, link } from "./api.js";
import { isActive, showCamera, showDecision, showHealth, showMap, showPill, showSearch } from "./panels.js";
import { byId, say } from "./parts.js";

const POLL_MS = 200;
const LOST_MS = 2000;
const STOP_S = 3;
const GOAL_TIMEOUT_S = 8;
const LEASE_RENEWAL_MS = 500;
const STATUS_LAG_MS = 1000;

// The steady clock stands still while a phone sleeps, and the wall clock can be set back.
const now = () => ({ steadyMs: performance.now(), wallMs: Date.now() });
const msSince = ({ steadyMs, wallMs }) => Math.max(performance.now() - steadyMs, Date.now() - wallMs);

let robot = null;
let heard = now();
let isLockedOut = false;
let serverClockOffsetS = 0; // a lower bound, so that a goal never seems newer than it is
let commandCount = 0; // goals and stops, so that a late response cannot overwrite that of a later command
let pendingStop = null; // resolves to whether ring confirmed the stop
let leaseId = null; // renewed from this page's first goal until its next stop
let ownSearch = null;

/** A message that is removed once the robot's state contradicts it. */
class Notice {
  constructor(id) {
    this.node = byId(id);
  }

  /** `validate` is called with each state that was requested after this call, and may replace the message. */
  show(text, tone = "", validate = null) {
    showNotice(this.node, text, tone);
    [this.validate, this.shownMs] = [validate, performance.now()];
  }

  showWhile(text, tone, isTrue) {
    this.show(text, tone, (ageMs) => isTrue(ageMs) || this.show(""));
  }

  update(requestedMs) {
    if (requestedMs > this.shownMs) this.validate?.(requestedMs - this.shownMs);
  }
}

const stopNotice = new Notice("stop-result");
const goalNotice = new Notice("goal-problem");
const isLinkLive = () => linkState()[1] === "good";

/** A word for the pill, its tone, and a warning unless all is current. */
function linkState() {
  const silentMs = msSince(heard);
  if (isLockedOut) {
    return ["Locked", "bad", "Open the dashboard's link that ring serve printed. Until then Stop cannot reach the robot."];
  }
  if (silentMs > LOST_MS) {
    const warning = "The link to the server is lost. What you see is old, and Stop may not reach the robot.";
    return [`No link for ${Math.round(silentMs / 1000)} s`, "bad", warning];
  }
  if (!robot) return ["Connecting", "", ""];
  if (robot.link === "absent") {
    return ["No robot", "doubt", "Waiting for ring. If it is running, check that its ROS_DOMAIN_ID and namespace are the server's."];
  }
  if (robot.policy_fault) {
    return ["Not responding", "bad", `ring cannot take a goal or confirm a stop: ${robot.policy_fault}.`];
  }
  if (robot.link === "stale") {
    const warning = "ring has gone silent. What you see is old, and Stop may not reach the robot.";
    return [`Stale for ${Math.round(robot.age_s)} s`, "bad", warning];
  }
  return ["Live", "good", ""];
}

function showNotice(node, text, tone) {
  say(node, text);
  node.className = `notice ${tone}`;
}

function show() {
  const [word, tone, warning] = linkState();
  const isLive = tone === "good";
  showPill(byId("link"), word, tone);
  showNotice(byId("link-problem"), warning, tone);
  document.body.classList.toggle("outdated", !isLive);
  if (!isLive) stopNotice.update(performance.now());
  // The choice is sent with the goal, so it cannot change for the search that is running.
  byId("detach").disabled = isActive(robot?.status) && robot.status.search === ownSearch;
  if (robot) for (const panel of [showSearch, showDecision, showCamera, showMap, showHealth]) panel(robot, isLive);
}

async function fetchRobot() {
  const requested = now();
  const response = await api("GET", "/robot", { seconds: LOST_MS / 1000 });
  if (robot && requested.steadyMs < heard.steadyMs) return; // a later request has been answered
  [robot, heard, isLockedOut] = [response, requested, false];
  serverClockOffsetS = robot.time_s - performance.now() / 1000;
  for (const notice of [stopNotice, goalNotice]) notice.update(requested.steadyMs);
}

async function poll() {
  try {
    if (!document.hidden) await fetchRobot();
  } catch (error) {
    isLockedOut = error.isLockedOut;
  }
  setTimeout(poll, POLL_MS);
  show();
}

/** Show `text` until the link is lost, or the robot may have started again. */
function showStopped(text, tone) {
  let search;
  stopNotice.showWhile(text, tone, (ageMs) => {
    search ??= robot?.status?.search;
    return isLinkLive() && robot.status.search === search && !(isActive(robot.status) && ageMs > STATUS_LAG_MS);
  });
}

function beginCommand(isSendingGoal) {
  goalNotice.show("");
  setSending(isSendingGoal);
  return ++commandCount;
}

function setSending(isSending) {
  byId("go").setAttribute("aria-disabled", isSending);
  say(byId("go"), isSending ? "Sending…" : "Go");
}

async function stop() {
  beginCommand(false);
  leaseId = null; // so that this page's search ends even if the stop is lost
  stopNotice.show("Stopping…", "doubt");
  const request = api("POST", "/robot/stop", { seconds: STOP_S }).then((body) => body.confirmed === true, () => false);
  pendingStop = request;
  const isConfirmed = await request;
  if (pendingStop !== request) return;
  pendingStop = null;
  if (isConfirmed) return showStopped("ring confirmed the stop.", "good");
  stopNotice.show("The stop was NOT confirmed. The robot may still be moving.", "bad", (ageMs) => {
    if (isLinkLive() && !isActive(robot.status) && ageMs > STATUS_LAG_MS) {
      showStopped("The stop was not confirmed, but ring now reports that no search is running.", "doubt");
    }
  });
}

async function sendGoal(event) {
  event.preventDefault();
  if (byId("go").getAttribute("aria-disabled") === "true") return;
  const [goal, isDetached, command] = [byId("goal").value, byId("detach").checked, beginCommand(true)];
  try {
    // The goal must follow this page's last stop, and carry the stop count that includes it.
    if (pendingStop && !(await pendingStop)) {
      if (command === commandCount) showGoalError({ message: "The goal was not sent: the stop before it was not confirmed." });
      return;
    }
    if (!robot || heard.steadyMs < stopNotice.shownMs) await fetchRobot();
    if (command !== commandCount) return;
    if (!isDetached) leaseId ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
    const sent_s = serverClockOffsetS + performance.now() / 1000;
    const json = { goal, stops: robot.stops, sent_s, lease_id: isDetached ? null : leaseId };
    const response = await api("POST", "/robot/goal", { json, seconds: GOAL_TIMEOUT_S });
    if (command === commandCount) showGoalResponse(response);
  } catch (error) {
    if (command === commandCount) showGoalError(error);
  } finally {
    if (command === commandCount) setSending(false);
  }
}

function showGoalResponse({ outcome, ...status }) {
  if (outcome === "stopped") return showStopped("ring confirmed the stop.", "good");
  stopNotice.show("");
  [ownSearch, robot.status] = [status.search, status];
  if (outcome === "already_running") {
    const isSameSearch = () => isLinkLive() && isActive(robot.status) && robot.status.search === status.search;
    goalNotice.showWhile("This search is already running, and continues. To restart it, press Stop first.", "doubt", isSameSearch);
  }
}

function showGoalError(error) {
  const isReady = () => isLinkLive() && robot.status.state !== "starting";
  const isUnavailable = error.status === 503 || !isReady();
  const isUnanswered = error.status === 0 || error.status === 504;
  const { search, state } = robot?.status ?? {};
  const text = error.status === 0 ? "The server did not answer, so the goal may not have arrived." : error.message;
  goalNotice.showWhile(text, "bad", () => {
    if (isUnavailable) return !isReady();
    return robot.status?.search === search && !(isUnanswered && robot.status?.state !== state);
  });
  goalNotice.node.scrollIntoView({ block: "nearest" });
}

function renewLease() {
  if (leaseId) api("POST", `/robot/leases/${leaseId}`, { seconds: LOST_MS / 1000 }).catch(() => {}); // `poll` reports the link
}

byId("stop").onclick = stop;
addEventListener("keydown", (event) => event.key === "Escape" && !event.repeat && stop());
byId("send").onsubmit = sendGoal;
byId("goal").value = link.get("goal") ?? "";
setInterval(() => msSince(heard) > LOST_MS && show(), POLL_MS); // while a request hangs
setInterval(renewLease, LEASE_RENEWAL_MS); // in a hidden tab too
poll();
