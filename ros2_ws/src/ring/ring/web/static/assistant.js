// The phone assistant's view. An arrow is displayed once, as the response to its own photo, and never restored.

import { api, Refusal } from "./api.js";
import { byId, capitalised, el, icon, say, showOdds } from "./parts.js";
import { clearWalk, endWalk, fetchPreview, resumeWalk, startWalk, submitPhoto, undoStep, walk } from "./session.js";

const SPEAKS = "ring speaks";
const DOUBLE_TAP_MS = 400;
const LOADING_CARD = { style: "looking", iconName: "camera", title: "Looking…", detail: "Stay where you are." };
const PHOTO_FAILED_CARD = { style: "failed", iconName: "camera", title: "No instruction", detail: "Stay where you are, and take another photo." };

let assistant = null;
let isBusy = false;

function showScreen(name) {
  const isNew = byId(name).hidden;
  for (const screen of document.querySelectorAll(".screen")) screen.hidden = screen.id !== name;
  if (isNew) byId(name).querySelector("h1").focus();
  scrollTo(0, 0); // the error message and the instruction are at the top
}

/** The card for the last step's instruction. Other cards have no `step`. */
function getInstructionCard() {
  const step = walk.steps.at(-1);
  if (walk.state === "gave_up" && step.action !== "give_up") {
    return { style: "gave_up", iconName: "pause", title: "Not found", detail: `That was ${walk.max_steps} steps. Start again from another spot.`, step };
  }
  const [title, ...sentences] = step.instruction.split(". ");
  const isUnverified = walk.state === "done" && !step.verified;
  const [style, iconName] = isUnverified ? ["unverified", "question"] : [walk.state, step.action];
  return { style, iconName, title, detail: sentences.join(". "), step };
}

const getPromptCard = (title, detail) => ({ style: "waiting", iconName: "camera", title, detail });

/** The card for when there is no new instruction: the user may have followed the last one already. */
function getIdleCard() {
  if (walk.state !== "walking") return getInstructionCard();
  if (!walk.steps.length) {
    const limitation = walk.has_policy ? "" : " The policy does not know this goal, so it must be visible as you turn around.";
    return getPromptCard("Take a photo", `Hold the phone at chest height, pointing straight ahead.${limitation}`);
  }
  return getPromptCard("Take the next photo", `Step ${walk.steps.length} was “${getInstructionCard().title}”. If you have done that, do not repeat it.`);
}

function showTarget(target, preview) {
  const image = byId("preview").querySelector("img");
  say(byId("target"), target?.description ?? "");
  URL.revokeObjectURL(image.src);
  image.removeAttribute("src"); // otherwise the previous photo shows under the new box until this one is decoded
  byId("preview").hidden = !preview;
  if (!preview) return;
  image.src = URL.createObjectURL(preview);
  const [left, top, right, bottom] = target.box;
  byId("box").style.inset = [top, 1 - right, 1 - bottom, left].map((fraction) => `${100 * fraction}%`).join(" ");
}

function showReasons(step) {
  const confidence = step.target ? ` The detector's confidence is ${Math.round(100 * step.target.confidence)}%.` : "";
  let reason = step.reason;
  if (step.source === "policy") {
    reason = step.action === step.proposed_action ? "drawn from the policy's probabilities" : `the policy takes ${step.reason}`;
  }
  say(byId("decision-reason"), `${capitalised(reason)}.${confidence}`);
  byId("odds").hidden = step.source !== "policy";
  showOdds(byId("odds"), step.probabilities, step.action);
}

function showCard({ style, iconName, title, detail, step, preview }) {
  const stepCount = walk.steps.length;
  const isOver = walk.state !== "walking";
  say(byId("walk-goal"), capitalised(walk.goal));
  say(byId("count"), stepCount ? `Step ${stepCount} of ${walk.max_steps}` : "");
  say(byId("saved"), walk.saved_path ? `Saved as ${walk.saved_path}` : "");
  byId("advice").className = style;
  byId("arrow").replaceChildren(icon(iconName));
  say(byId("what"), title);
  say(byId("how"), detail);
  byId("reasons").hidden = !step;
  if (step) showReasons(step);
  showTarget(step?.target, preview);
  if (isOver && document.activeElement === byId("shoot")) byId("again").focus();
  byId("shoot").hidden = isOver;
  byId("shoot").lastChild.textContent = stepCount ? "Take the next photo" : "Take a photo";
  byId("again").classList.toggle("primary", isOver);
  showScreen("walk");
}

function speak(text) {
  if (byId("speak").getAttribute("aria-pressed") !== "true") return;
  speechSynthesis.cancel();
  speechSynthesis.speak(Object.assign(new SpeechSynthesisUtterance(text), { lang: "en" }));
}

/** Show `card`, or the start screen for null, and announce it. The step number makes a repeated instruction a new announcement. */
function presentResult(card, errorMessage = "") {
  if (card) showCard(card);
  else showScreen("start");
  const sentences = card ? [card.step && `Step ${card.step.step}.`, `${card.title}.`, card.detail, card.step?.target?.description] : [];
  const text = sentences.filter(Boolean).join(" ");
  say(byId("announcement"), text);
  if (errorMessage || text) speak(`${errorMessage} ${text}`.trim());
}

function presentError(error, getErrorCard) {
  say(byId("problem"), error.message);
  if (error.status === 404) clearWalk();
  const canContinue = getErrorCard || (assistant && error.status === 404);
  if (canContinue && !error.isLockedOut) return presentResult(walk && getErrorCard(), error.message);
  showScreen(error.isLockedOut ? "locked" : "disconnected");
  say(byId("announcement"), "");
  speak(error.message);
}

/**
 * Run one `request` at a time, and present the card that it returns. If it fails, present `getErrorCard()`,
 * or without one the retry screen. The buttons stay disabled for at least `minDurationMs`.
 */
async function runRequest(request, getErrorCard, minDurationMs = 0) {
  if (isBusy) return;
  setBusy(true);
  const minDuration = new Promise((resolve) => setTimeout(resolve, minDurationMs));
  say(byId("problem"), "");
  try {
    const card = await request();
    if (card?.step?.target) card.preview = await fetchPreview(card.step);
    presentResult(card);
  } catch (error) {
    presentError(error, getErrorCard);
  } finally {
    await minDuration;
    setBusy(false);
  }
}

function setBusy(busy) {
  isBusy = busy;
  for (const id of ["begin", "shoot", "again", "retry"]) byId(id).setAttribute("aria-disabled", busy);
  byId("undo").setAttribute("aria-disabled", busy || !walk?.steps.length);
}

function showLoading() {
  showCard(LOADING_CARD);
  say(byId("announcement"), "Looking.");
}

async function handlePhoto(file) {
  const limit = assistant.max_photo_bytes;
  if (file.size > limit) throw new Refusal(413, `The photo is over the limit of ${limit / 1e6} MB.`);
  showLoading();
  await submitPhoto(file);
  return getInstructionCard();
}

async function handleStart() {
  await startWalk(byId("goal").value, byId("save").checked);
  return getIdleCard();
}

async function handleUndo() {
  await undoStep();
  return getPromptCard("Step undone", "Go back to where you took that photo, and take it again.");
}

async function loadPage() {
  assistant = await api("GET", "/assistant");
  byId("goal").maxLength = assistant.max_goal_characters;
  byId("simulated").hidden = !assistant.is_sim;
  const suggestion = (goal) => Object.assign(el("button", "", goal), { type: "button", onclick: () => choose(goal) });
  byId("suggestions").replaceChildren(...assistant.goals.map(suggestion));
  markChoice();
  const hasNewInstruction = await resumeWalk(showLoading);
  return hasNewInstruction ? getInstructionCard() : walk && getIdleCard();
}

function choose(goal) {
  byId("goal").value = goal;
  markChoice();
}

function markChoice() {
  for (const chip of byId("suggestions").children) chip.setAttribute("aria-pressed", chip.textContent === byId("goal").value);
}

for (const button of document.querySelectorAll("[data-icon]")) button.prepend(icon(button.dataset.icon));
byId("speak").hidden = !("speechSynthesis" in window);
byId("speak").setAttribute("aria-pressed", localStorage.getItem(SPEAKS) === "true");
byId("speak").onclick = () => {
  const speaks = byId("speak").getAttribute("aria-pressed") !== "true";
  byId("speak").setAttribute("aria-pressed", speaks);
  localStorage.setItem(SPEAKS, speaks);
  speechSynthesis.cancel();
  speak(byId("announcement").textContent || "Reading aloud.");
};
byId("goal").oninput = markChoice;
byId("start").onsubmit = (event) => {
  event.preventDefault();
  runRequest(handleStart, getIdleCard);
};
byId("shoot").onclick = () => {
  if (isBusy) return;
  speak(""); // a phone lets a page speak later only if it has once spoken on a tap
  byId("photo").click();
};
byId("photo").onchange = async ({ target }) => {
  const [file] = target.files;
  if (file) await runRequest(() => handlePhoto(file), () => (walk.state === "walking" ? PHOTO_FAILED_CARD : getIdleCard()));
  target.value = ""; // or the same file again would be no change
};
byId("undo").onclick = () => walk.steps.length && runRequest(handleUndo, getIdleCard, DOUBLE_TAP_MS);
byId("again").onclick = () => {
  const isUnderWay = walk.steps.length && walk.state === "walking";
  if (!isBusy && (!isUnderWay || confirm("End this walk, and start again?"))) runRequest(endWalk, getIdleCard, DOUBLE_TAP_MS);
};
byId("retry").onclick = () => runRequest(loadPage);
runRequest(loadPage);
