// Pieces of both pages. Strings only ever become text.

export const byId = (id) => document.getElementById(id);
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function el(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

/** Unchanged text is left alone, or a screen reader would say it again. */
export function say(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Each action's name, and its stroke on a square of 100. No arrow bends by a right angle: people would turn that far.
const ACTIONS = {
  move_ahead: ["Forward", "M50 87V15M24 41L50 15L76 41"],
  move_back: ["Back", "M50 13V85M24 59L50 85L76 59"],
  rotate_left: ["Left", "M72 87V76Q72 62 61 52L24 22M27 55L24 22L57 18"],
  rotate_right: ["Right", "M28 87V76Q28 62 39 52L76 22M73 55L76 22L43 18"],
  rotate_left_small: ["Slightly left", "M57 87V70Q57 60 54 50L44 15M28 44L44 15L73 31"],
  rotate_right_small: ["Slightly right", "M43 87V70Q43 60 46 50L56 15M72 44L56 15L27 31"],
  done: ["Done", "M16 53L40 77L85 26"],
  subtask_done: ["Room done", "M14 14H86V86H14ZM32 52L45 65L69 37"],
  look_up: ["Look up", "M24 48L50 22L76 48M24 78L50 52L76 78"],
  look_down: ["Look down", "M24 22L50 48L76 22M24 52L50 78L76 52"],
};
const STROKES = {
  camera: "M10 36Q10 28 18 28H29L37 16H63L71 28H82Q90 28 90 36V76Q90 84 82 84H18Q10 84 10 76ZM35 54A15 15 0 1 0 65 54A15 15 0 1 0 35 54",
  speaker: "M10 38H26L48 18V82L26 62H10ZM65 36Q75 50 65 64M79 22Q101 50 79 78",
  undo: "M36 16L14 38L36 60M14 38H62A23 23 0 0 1 62 84H46",
  again: "M84 14V38H60M82 36A35 35 0 1 0 83 62",
  question: "M30 34A20 20 0 1 1 59 52Q50 57 50 66M50 86V86.1",
  pause: "M36 22V78M64 22V78",
};

export const nameOf = (action) => ACTIONS[action]?.[0] ?? capitalised(action.replaceAll("_", " "));

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  path.setAttribute("d", ACTIONS[name]?.[1] ?? STROKES[name] ?? STROKES.pause);
  for (const pair of Object.entries({ class: "icon", viewBox: "0 0 100 100", "aria-hidden": true })) svg.setAttribute(...pair);
  svg.append(path);
  return svg;
}

/** A bar for each action. Rows are kept between calls, so that the bars slide. */
export function showOdds(list, probabilities, chosen) {
  const actions = Object.keys(probabilities);
  if (list.dataset.actions !== actions.join()) {
    list.dataset.actions = actions.join();
    const row = (action) =>
      el("li", "", icon(action), nameOf(action), el("span", "bar", el("span", "")), el("span", "share"), el("span", "unseen"));
    list.replaceChildren(...actions.map(row));
  }
  actions.forEach((action, index) => {
    const row = list.children[index];
    row.className = action === chosen ? "chosen" : "";
    row.querySelector(".bar span").style.width = `${100 * probabilities[action]}%`;
    say(row.querySelector(".share"), `${Math.round(100 * probabilities[action])}%`);
    say(row.querySelector(".unseen"), action === chosen ? "chosen" : "");
  });
}
