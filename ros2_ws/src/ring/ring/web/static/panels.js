// The dashboard's cards, each drawn from one answer of /api/robot.

import { api } from "./api.js";
import { OverheadMap } from "./map.js";
import { byId, capitalised, el, nameOf, say, showOdds } from "./parts.js";

const LATE_S = 3;
const STATES = {
  starting: ["Starting", "doubt"],
  idle: ["Ready", ""],
  running: ["Searching", "active"],
  done: ["Done", "good"],
  gave_up: ["Gave up", "doubt"],
  cancelled: ["Cancelled", ""],
  fault: ["Fault", "bad"],
};
const LEVELS = { ok: ["OK", "good"], warning: ["Warning", "doubt"], problem: ["Problem", "bad"] };

const map = new OverheadMap(byId("map"));

/** Whether the robot may be moving, or may start to without a new goal. */
export const isActive = (status) => status?.state === "running" || (status?.state === "starting" && status.search > 0);

export function showPill(node, text, tone) {
  say(node, text);
  node.className = `pill ${tone}`;
  node.hidden = false;
}

export function showSearch({ status, health, scene_description }, isLive) {
  say(byId("scene-description"), scene_description);
  byId("scene-description").hidden = !scene_description || isActive(status);
  if (!status) return;
  // A fault in any node makes the next search fail, whatever the state of the last one.
  const fault = isLive && !isActive(status) ? health.find(({ level }) => level === "problem")?.message : "";
  const [state, tone] = fault && status.state === "idle" ? ["Not ready", "bad"] : STATES[status.state];
  say(byId("headline"), capitalised(status.goal) || "No search yet");
  showPill(byId("state"), isLive ? state : `Last heard: ${state.toLowerCase()}`, isLive ? tone : "");
  const parts = [
    status.step && `Step ${status.step}`,
    status.state === "running" && nameOf(status.action),
    capitalised(status.reason),
    fault && fault !== status.reason && `Not ready: ${fault}`,
  ];
  const hint = isLive && status.state === "idle" ? "Type a goal, and press Go." : "";
  say(byId("detail"), parts.filter(Boolean).join(" · ") || hint);
}

const stepOf = ({ search, step }, status) => (search === status?.search ? `Step ${step}` : "An earlier search");

export function showDecision({ decision, status }) {
  byId("no-odds").hidden = Boolean(decision);
  showOdds(byId("odds"), decision?.probabilities ?? {}, decision?.action);
  say(byId("explanation"), decision?.reason ? `${capitalised(decision.source)}: ${decision.reason}` : "");
  say(byId("odds-note"), decision ? `${stepOf(decision, status)} · ${Math.round(1000 * decision.inference_s)} ms` : "");
}

/** Calls `load` when the revision changes: one call at a time, and again after a failure. */
function onRevision(load) {
  let shown = null;
  let isLoading = false;
  return async (revision, robot) => {
    if (isLoading || revision === shown) return;
    isLoading = true;
    shown = await load(robot).then(() => revision, () => undefined);
    isLoading = false;
  };
}

let shownCamera = null;
const loadPictures = onRevision(async ({ camera }) => {
  const pictures = [];
  for (let index = 0; index < (camera?.cameras ?? 0); index++) {
    const src = URL.createObjectURL(await api("GET", `/robot/cameras/${index}`, { seconds: LATE_S }));
    const picture = Object.assign(new Image(), { src, alt: `The ${index ? "second" : "forward"} camera's picture` });
    await picture.decode().finally(() => URL.revokeObjectURL(src));
    pictures.push(picture);
  }
  byId("cameras").replaceChildren(...pictures);
  byId("no-camera").hidden = Boolean(camera);
  shownCamera = camera;
});

export async function showCamera(robot) {
  await loadPictures(robot.camera?.revision ?? null, robot);
  const size = shownCamera?.size_px;
  say(byId("camera-note"), shownCamera ? `${stepOf(shownCamera, robot.status)} · ${size} × ${size}` : "");
}

const loadGrid = onRevision(async ({ map_revision }) =>
  map.setGrid("guard", map_revision ? await api("GET", "/robot/map", { seconds: LATE_S }) : null),
);

const loadSearchMap = onRevision(async ({ search_map_revision }) =>
  map.setGrid("search", search_map_revision ? await api("GET", "/robot/search-map", { seconds: LATE_S }) : null),
);

export function showMap(robot, isLive) {
  loadSearchMap(robot.search_map_revision, robot);
  loadGrid(robot.map_revision, robot);
  map.draw(robot);
  const { base, map_age_s } = robot;
  const late = [["position", base?.age_s], ["map", map_age_s]].find(([, age]) => age > LATE_S);
  let note = "No position yet";
  if (late) note = `The ${late[0]} is ${Math.round(late[1])} s old`;
  else if (base) note = `${Math.abs(base.speed_m_s).toFixed(2)} m/s · ${Math.abs(base.turn_deg_s).toFixed(0)}°/s`;
  say(byId("map-note"), isLive ? note : "");
  byId("map-note").className = late ? "late" : "";
}

/** "the gyro /imu rate_hz" and "the gyro /imu age_s" share a row. A name ends in its unit. */
function figureRows(figures) {
  const rows = new Map();
  for (const [key, value] of Object.entries(figures)) {
    const [, source, quantity, unit = ""] = key.match(/^(?:(.*) )?(.*?)(?:_(rad_s|m_s|hz|s|m))?$/s);
    const name = source ?? quantity.replaceAll("_", " ");
    rows.set(name, [...(rows.get(name) ?? []), measured(value, unit) + (quantity === "age" ? " old" : "")]);
  }
  const label = (name) => Object.assign(el("dt", "", capitalised(name.replace(/^the | \/.*/g, ""))), { title: name });
  return [...rows].map(([name, texts]) => el("div", "", label(name), el("dd", "", texts.join(" · "))));
}

function measured(value, unit) {
  if (value === null) return "–";
  if (unit === "s" && Math.abs(value) < 1) return `${Math.round(1000 * value)} ms`;
  const rounded = Number(value.toPrecision(2)).toLocaleString("en", { maximumFractionDigits: 4 });
  return `${rounded} ${unit.replace("_", "/").replace("hz", "Hz")}`;
}

/** Rows are kept between calls, so that a screen reader keeps its place. */
export function showHealth({ health }, isLive) {
  const list = byId("health");
  const row = () => el("li", "", el("b", ""), el("span", "pill"), el("p", "words"), el("dl", ""));
  if (list.children.length !== health.length) list.replaceChildren(...health.map(row));
  health.forEach(({ node, level, message, figures }, index) => {
    const [name, pill, words, numbers] = list.children[index].children;
    say(name, capitalised(node));
    showPill(pill, ...(isLive ? LEVELS[level] : ["Unknown", ""]));
    say(words, level === "ok" ? "" : capitalised(message));
    const rows = figureRows(isLive ? figures : {});
    if (numbers.textContent !== rows.map((line) => line.textContent).join("")) numbers.replaceChildren(...rows);
  });
  const fine = health.filter(({ level }) => level === "ok").length;
  say(byId("health-note"), isLive ? `${fine} of ${health.length} OK` : "");
}
