// The scrubber: every step's probabilities, action, mishaps and timing, under one slider.

const ACTION_COLOURS = new Map(Object.entries({
  move_ahead: "#b4bfcc", move_back: "#8c6d4f", rotate_left: "#7e57c2", rotate_left_small: "#c5b0ec",
  rotate_right: "#12968a", rotate_right_small: "#8fdcd2", done: "#e8b400", subtask_done: "#e07a1f",
}));
const colourOf = (action) => ACTION_COLOURS.get(action) ?? "#d98cb3";
const actionsOf = (trace) => Object.keys(trace).filter((name) => name.startsWith("p_")).map((name) => name.slice(2));
const timingsOf = (trace) => Object.keys(trace).filter((name) => name.endsWith("_ms") && !name.startsWith("p_"));

/** One path of bars, a step wide, in a lane that is 1 high. `extent` gives a step's top and height, or nothing. */
function bars(steps, extent, attributes) {
  const parts = Array.from({ length: steps }, (_, step) => {
    const [top, height] = extent(step) || [];
    return height ? `M${step},${top.toFixed(3)}h1v${height.toFixed(3)}h-1z` : "";
  });
  return svg("path", { d: parts.join(""), ...attributes });
}

function lanesOf(trace, steps) {
  const lane = (kind, label, ...content) => [
    el("span", { class: "lane-name" }, label),
    svg("svg", { class: `lane ${kind}`, viewBox: `0 0 ${steps} 1`, preserveAspectRatio: "none", "aria-hidden": true }, content),
  ];
  const wherever = (test, attributes) => bars(steps, (step) => test(step) && [0, 1], attributes);
  const tops = Array(steps).fill(1);
  const stack = actionsOf(trace).map((action) => bars(steps, (step) => {
    const share = trace[`p_${action}`][step] ?? 0;
    return [(tops[step] -= share), share];
  }, { fill: colourOf(action) }));
  const chosen = [...new Set(trace.action)].map((action) =>
    wherever((step) => trace.action[step] === action, { fill: colourOf(action) }));
  const timings = timingsOf(trace).map((name) => {
    const longest = known(trace[name]).reduce((a, b) => Math.max(a, b), 0.1);
    const heights = bars(steps, (step) => [1 - (trace[name][step] ?? 0) / longest, (trace[name][step] ?? 0) / longest]);
    return lane("timing", `${words(name.slice(0, -3))} ≤ ${fixed(Math.ceil(longest))} ms`, heights);
  });
  return [
    stack.length > 0 && lane("stack", "probabilities", stack),
    lane("strip", "action", chosen),
    (trace.note || trace.collided.includes(true)) && lane("strip", "mishaps",
      wherever((step) => trace.note?.[step], { class: "noted" }),
      wherever((step) => trace.collided[step], { class: "collided" })),
    timings,
  ];
}

class Timeline {
  constructor(episode, traces, steps, seek) {
    this.steps = steps;
    this.slider = el("input", { type: "range", min: 1, max: steps, value: 1, "aria-label": "Step",
      input: () => seek(this.slider.valueAsNumber - 1) });
    this.cursor = el("div", { class: "cursor" });
    const parting = episode.first_different_step;
    this.element = el("div", { class: "timeline", style: `--steps: ${steps}` },
      traces.map((trace, side) => [
        traces.length > 1 && el("div", { class: "lane-title" }, policyName(episode.runs[side].policy, side)),
        lanesOf(trace, steps),
      ]),
      el("div", { class: "scrubber" },
        parting && el("div", { class: "parting", style: `left: ${(100 * (parting - 1)) / steps}%` }),
        this.cursor, this.slider));
  }

  show(step, description) {
    this.slider.value = step + 1;
    this.slider.setAttribute("aria-valuetext", description);
    this.cursor.style.left = `${(100 * (step + 0.5)) / this.steps}%`;
  }
}
