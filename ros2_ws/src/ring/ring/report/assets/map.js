// The paths from above, in metres, with +y up.

const MIN_MAP_SIDE_M = 2;
const SHAPE_ORDER = ["room", "furniture", "wall", "target"];

const pointList = (points) => points.map(({ x, y }) => `${x},${-y}`).join(" ");

/** Where each decision was made, then where the run ended. Null where that is not known. */
function posesOf(trace, run) {
  const poses = trace.action.map((_, step) => ({ x: trace.x_m?.[step], y: trace.y_m?.[step], yaw: trace.yaw_deg?.[step] }));
  poses.push({ x: run.end_x_m, y: run.end_y_m, yaw: run.end_yaw_deg });
  return poses.map((pose) => (pose.x == null || pose.y == null ? null : pose));
}

function boundsOf(points) {
  const [xs, ys] = [points.map(({ x }) => x), points.map(({ y }) => -y)];
  const span = (values) => {
    const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
    const size = Math.max(high - low, MIN_MAP_SIDE_M);
    return [(low + high - size) / 2, size];
  };
  const [[left, width], [top, height]] = [span(xs), span(ys)];
  return { left, top, width, height, unit: Math.max(width, 1.15 * height) / 100 };
}

function roundLength(most) {
  const decade = 10 ** Math.floor(Math.log10(most));
  return decade * ([5, 2].find((factor) => factor * decade <= most) ?? 1);
}

/** Squares as long as the scale bar, for a path that has no floor plan. */
function grid({ left, top, width, height, unit }) {
  const [length, margin] = [roundLength(width / 4), 2 * unit];
  const marks = (from, size) => Array.from({ length: size / length + 2 }, (_, n) => (Math.ceil(from / length) + n) * length)
    .filter((at) => at <= from + size);
  const area = { x: left - margin, y: top - margin, width: width + 2 * margin, height: height + 2 * margin };
  const lines = [
    ...marks(area.x, area.width).map((x) => `M${x},${area.y}v${area.height}`),
    ...marks(area.y, area.height).map((y) => `M${area.x},${y}h${area.width}`),
  ];
  return [svg("rect", { class: "room", rx: margin, ...area }), svg("path", { class: "grid", d: lines.join("") })];
}

function scaleBar({ left, top, width, height, unit }) {
  const length = roundLength(width / 4);
  const y = top + height + 5 * unit;
  return svg("g", { class: "scale" },
    svg("path", { d: `M${left},${y - unit}v${unit}h${length}v${-unit}` }),
    mapLabel(left + length + 1.5 * unit, y + 0.4 * unit, unit, `${length} m`));
}

// Scaled as a whole, since browsers lay out a font of a fraction of a pixel badly.
const mapLabel = (x, y, unit, text, kind) =>
  svg("text", { class: kind, transform: `translate(${x} ${y}) scale(${unit / 4})` }, text);

/** The supervisor's map, and its corners. */
function placeSearchMap({ png, corner: [x, y, yaw], size_m: [width, height] }) {
  const transform = `scale(1 -1) translate(${x} ${y}) rotate(${(180 * yaw) / Math.PI})`;
  const [cos, sin] = [Math.cos(yaw), Math.sin(yaw)];
  return {
    image: svg("image", { class: "search-map", href: `data:image/png;base64,${png}`, width, height, transform }),
    corners: [[0, 0], [width, 0], [0, height], [width, height]].map(([u, v]) => ({ x: x + cos * u - sin * v, y: y + sin * u + cos * v })),
  };
}

class PathMap {
  /** `element` is null if no pose is known. A replayed policy drove nowhere, so runs with `onePath` draw it once. */
  constructor(episode, details, onePath, seek) {
    this.paths = details.traces.map((trace, side) => posesOf(trace, episode.runs[side]));
    if (onePath && known(this.paths[0]).length >= known(this.paths.at(-1)).length) this.paths.length = 1;
    const poses = known(this.paths.flat());
    this.element = null;
    if (!poses.length) return;
    const shapes = details.shapes
      .map((shape) => ({ ...shape, points: shape.corners.map(([x, y]) => ({ x, y })) }))
      .sort((a, b) => SHAPE_ORDER.indexOf(a.kind) - SHAPE_ORDER.indexOf(b.kind));
    const [searchMap] = known(details.search_maps).map(placeSearchMap);
    const targets = known(details.targets).map(([x, y]) => ({ x, y }));
    const outline = shapes.length ? shapes.flatMap((shape) => shape.points) : (searchMap?.corners ?? []);
    const bounds = boundsOf([...poses, ...targets, ...outline]);
    const { left, top, width, height, unit } = bounds;
    const placed = ({ x, y }) => `translate(${x} ${-y}) scale(${unit})`;
    const marks = (test, mark) => this.paths.map((path, side) => {
      const hits = path.filter((pose, step) => pose && test(details.traces[side], step));
      return [...new Set(hits.map(placed))].map((transform) => svg("path", { ...mark, transform }));
    });
    const collisions = marks((trace, step) => trace.collided?.[step], { class: "collision", d: "M-1,-1L1,1M-1,1L1,-1" });
    const notes = marks((trace, step) => trace.note?.[step] && !trace.collided[step], { class: "noted", d: "M0,-1.3L1.3,1H-1.3Z" });
    const ofKind = (kind) => shapes.filter((shape) => shape.kind === kind);

    this.unit = unit;
    this.trails = this.paths.map((_, side) => svg("polyline", { class: `trail side${side}` }));
    this.robots = this.paths.map((_, side) =>
      svg("g", { class: `robot side${side}` },
        svg("path", { class: "gaze", d: "M0,0L9,-5.2A10.4,10.4 0 0 1 9,5.2Z" }),
        svg("path", { d: "M2.8,0L-1.9,-2L-1,0L-1.9,2Z" })));
    this.drawing = svg("svg", {
      class: "map", role: "img", "aria-label": "The path from above",
      viewBox: [left - 4 * unit, top - 4 * unit, width + 8 * unit, height + 11 * unit].join(" "),
      click: (event) => this.seekNear(event, seek),
    },
      !ofKind("room").length && grid(bounds),
      shapes.map(({ kind, points, label }) =>
        svg("polygon", { class: kind, points: pointList(points) }, label ? svg("title", {}, label) : null)),
      searchMap?.image,
      ofKind("room").map(({ points, label }) => {
        const room = boundsOf(points);
        return mapLabel(room.left + room.width / 2, room.top + room.height / 2, unit, label, "room-name");
      }),
      this.paths.map((path, side) => svg("polyline", { class: `route side${side}`, points: pointList(known(path)) })),
      this.trails, notes, collisions,
      svg("circle", { class: "start", r: 1.1, transform: placed(poses[0]) }),
      targets.map((target) => svg("circle", { class: "found", r: 1.6, transform: placed(target) })),
      this.robots, scaleBar(bounds));
    const key = (kind, label, present) => present && el("span", { class: `key ${kind}` }, label);
    this.element = el("figure", { class: "plan" }, this.drawing,
      el("figcaption", {},
        key("start", "start", true),
        key("target", "target", ofKind("target").length > 0),
        key("mapped", "mapped floor", Boolean(searchMap)),
        key("found", "reported position", targets.length > 0),
        key("collision", "collision", collisions.flat().length > 0),
        key("noted", "other mishap", notes.flat().length > 0)));
  }

  seekNear(event, seek) {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.drawing.getScreenCTM().inverse());
    const gaps = this.paths.flatMap((path) =>
      path.map((pose, step) => ({ step, gap: pose ? Math.hypot(pose.x - point.x, pose.y + point.y) : Infinity })));
    const nearest = gaps.reduce((a, b) => (b.gap < a.gap ? b : a));
    if (nearest.gap < 6 * this.unit) seek(nearest.step);
  }

  show(step) {
    if (!this.element) return;
    this.paths.forEach((path, side) => {
      const past = known(path.slice(0, step + 1));
      const pose = past.at(-1);
      this.trails[side].setAttribute("points", pointList(past));
      this.robots[side].setAttribute("visibility", pose ? "visible" : "hidden");
      if (pose) this.robots[side].setAttribute("transform", `translate(${pose.x} ${-pose.y}) rotate(${-pose.yaw}) scale(${this.unit})`);
    });
  }
}
