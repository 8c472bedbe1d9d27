// One episode, a step at a time: what each policy saw, what it chose, and where it was.

const PLAY_STEP_MS = 160;
const LOST_ACTION = "unknown";

class RunPanel {
  constructor(run, side, details) {
    Object.assign(this, { run, trace: details.traces[side], pictures: details.pictures, numbers: details.picture_numbers[side] });
    this.image = el("img");
    this.overlay = el("span", { class: "overlay" });
    this.choice = el("p", { class: "choice" });
    this.explanation = el("p", { class: "measures" });
    this.flags = el("p", { class: "flags" });
    this.measures = el("p", { class: "measures" });
    this.rows = actionsOf(this.trace).map((action) => {
      const [bar, value] = [el("i", { style: `background: ${colourOf(action)}` }), el("span", { class: "number" })];
      return { action, bar, value, row: el("li", {}, el("span", {}, words(action)), el("span", { class: "track" }, bar), value) };
    });
    const totals = [counted(run.steps, "step"), run.collisions != null && counted(run.collisions, "collision"), run.reason];
    this.element = el("div", { class: "run" },
      el("h3", {}, policyName(run.policy, side), resultBadge(run)),
      el("p", { class: "totals" }, totals.filter(Boolean).join(" · ")),
      known(this.numbers).length > 0 && el("div", { class: "frame" }, this.image, this.overlay),
      this.flags,
      el("div", { class: "decision" }, this.choice, this.trace.explanation && this.explanation, el("ul", { class: "chances" }, this.rows.map(({ row }) => row)), this.measures));
  }

  show(wanted) {
    const { trace } = this;
    const step = Math.min(wanted, this.run.steps - 1);
    const over = step < wanted;
    this.element.classList.toggle("over", over);
    if (step < 0) return;
    this.showPicture(step, over);
    put(this.choice, el("b", {}, words(trace.action[step])));
    put(this.explanation, trace.explanation?.[step]);
    put(this.flags,
      over && el("span", { class: "badge" }, `ended at step ${step + 1}`),
      trace.collided[step] && el("span", { class: "badge bad" }, "collision"),
      trace.note?.[step] && el("span", { class: "badge doubt" }, trace.note[step]));
    for (const { action, bar, value, row } of this.rows) {
      const share = trace[`p_${action}`][step];
      bar.style.width = `${100 * (share ?? 0)}%`;
      put(value, percent(share));
      row.classList.toggle("chosen", action === trace.action[step]);
    }
    const timings = timingsOf(trace).map((name) => `${words(name.slice(0, -3))} ${fixed(trace[name][step], 1)} ms`);
    put(this.measures, [trace.time_s && `at ${fixed(trace.time_s[step], 1)} s`, ...timings].filter(Boolean).join(" · "));
  }

  /** A step whose picture was not kept shows the one before it, dimmed and labelled, so that it cannot mislead. */
  showPicture(step, over) {
    const earlier = this.numbers.findLastIndex((number, index) => number != null && index <= step);
    const shown = earlier < 0 ? this.numbers.findIndex((number) => number != null) : earlier;
    if (shown < 0) return;
    this.image.src = `data:image/webp;base64,${this.pictures[this.numbers[shown]]}`;
    this.image.alt = `The camera at step ${shown + 1}`;
    this.image.classList.toggle("stale", shown !== step || over);
    put(this.overlay, shown !== step && `frame of step ${shown + 1}`);
  }
}

class Viewer {
  constructor(episode, details, { turnEpisode, moved }) {
    const { traces, picture_numbers: numbers } = details;
    this.traces = traces;
    this.moved = moved;
    this.steps = Math.max(...episode.runs.map((run) => run.steps), 1);
    const seek = (step) => this.seek(step);
    this.panels = episode.runs.map((run, side) => new RunPanel(run, side, details));
    this.timeline = new Timeline(episode, traces, this.steps, seek);
    this.counter = el("span", { class: "counter" });
    this.player = button("Play", () => this.togglePlay(), { class: "primary", title: "Space", "aria-keyshortcuts": "Space" });

    const where = (test) => Array.from({ length: this.steps }, (_, step) => step).filter(test);
    const parting = episode.first_different_step;
    // Once two robots have parted, their later choices answer different views and do not compare.
    const differ = (name, unknown) => (step) =>
      new Set(known(traces.map((trace) => trace[name]?.[step])).filter((value) => value !== unknown)).size > 1;
    const sameInput = ["x_m", "y_m", "yaw_deg"].every((name) => !where(differ(name)).length);
    this.map = new PathMap(episode, details, sameInput && !episode.runs.some((run) => run.success != null), seek);
    const framed = where((step) => numbers.some((run) => run[step] != null));
    const thinned = numbers.some((run) => run.includes(null));
    this.jumps = [
      { key: "d", label: `First difference: step ${parting}`, steps: parting ? [parting - 1] : [] },
      { key: "n", label: "Next difference", steps: sameInput ? where(differ("action", LOST_ACTION)) : [] },
      { key: "c", label: "Next mishap", steps: where((step) => traces.some((trace) => trace.collided?.[step] || trace.note?.[step])) },
      { key: "f", label: "Next kept frame", steps: thinned ? framed : [] },
    ].filter(({ steps }) => steps.length);
    const keyed = (label, key, click, attributes) =>
      button([label, el("kbd", { "aria-hidden": true }, key)], click, { "aria-keyshortcuts": key, ...attributes });
    const about = [episode.name, !episode.name.startsWith(`${episode.robot}/`) && episode.robot, episode.shortest_steps && `shortest way ${counted(episode.shortest_steps, "step")}`];

    put(byId("viewer"),
      el("div", { class: "heading" },
        el("h2", {}, episode.goal),
        el("span", { class: "about" }, about.filter(Boolean).join(" · ")),
        turnEpisode && el("div", { class: "buttons aside" },
          keyed("Previous", "K", () => turnEpisode(-1), { id: "previous-episode" }),
          keyed("Next", "J", () => turnEpisode(1), { id: "next-episode" }))),
      warningList(episode.warnings),
      el("div", { class: `stage runs${episode.runs.length}` }, this.panels.map(({ element }) => element), this.map.element),
      el("div", { class: "buttons transport" },
        this.player,
        button("‹", () => seek(this.step - 1), { "aria-label": "Previous step", title: "←" }),
        button("›", () => seek(this.step + 1), { "aria-label": "Next step", title: "→" }),
        this.counter,
        this.jumps.map((jump) => keyed(jump.label, jump.key.toUpperCase(), () => this.jump(jump))),
        traces.length > 1 && !parting && el("span", { class: "badge good" }, "the same action at every shared step")),
      this.timeline.element,
      el("dl", { class: "facts" }, factList(episode.facts)),
    ).hidden = false;
  }

  show(step) {
    this.step = clamp(step, 0, this.steps - 1);
    const place = `Step ${this.step + 1} of ${this.steps}`;
    for (const part of [...this.panels, this.map]) part.show(this.step);
    this.timeline.show(this.step, `${place}: ${this.traces.map(({ action }) => words(action[this.step] ?? "ended")).join("; ")}`);
    put(this.counter, place);
    this.moved(this.step);
  }

  seek(step) {
    this.pause();
    this.show(step);
  }

  jump({ steps }) {
    this.seek(steps.find((step) => step > this.step) ?? steps[0]);
  }

  pause() {
    this.timer = clearInterval(this.timer);
    put(this.player, "Play");
  }

  togglePlay() {
    if (this.timer) return this.pause();
    if (this.step === this.steps - 1) this.show(0);
    this.timer = setInterval(() => (this.step < this.steps - 1 ? this.show(this.step + 1) : this.pause()), PLAY_STEP_MS);
    put(this.player, "Pause");
  }

  /** What a key does here, if anything. */
  command({ key, shiftKey }) {
    const stride = shiftKey ? 10 : 1;
    const steps = new Map([["ArrowLeft", this.step - stride], ["ArrowRight", this.step + stride], ["Home", 0], ["End", this.steps]]);
    const jump = this.jumps.find((jump) => jump.key === key.toLowerCase());
    if (steps.has(key)) return () => this.seek(steps.get(key));
    if (jump) return () => this.jump(jump);
    return key === " " ? () => this.togglePlay() : null;
  }
}
