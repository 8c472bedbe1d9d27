// The view from above. The odometry's x, which is the way that the robot first faced, points up the page.

const FLOOR = 0, DROP = 99, OBSTACLE = 100;
const LEAST_SPAN_M = 3.5;
const MARGIN_M = 0.4;
const EASING = 0.35;

export class OverheadMap {
  constructor(canvas) {
    this.canvas = canvas;
    this.frame = null; // x and y of the centre, and pixels to a metre
    this.layers = { search: traceGrid(null), guard: traceGrid(null) }; // in drawing order
  }

  setGrid(layer, grid) {
    this.layers[layer] = traceGrid(grid);
  }

  draw({ base, path, footprint, decision, status }) {
    const { canvas } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    if (!base) return;
    const pen = canvas.getContext("2d");
    const style = getComputedStyle(canvas);
    const colour = (name) => style.getPropertyValue(`--${name}`);
    const here = [base.x, base.y];
    const layers = Object.values(this.layers);
    const target = decision && decision.search === status?.search && decision.target?.position_m && decision.target;
    const targets = target ? [target.position_m.slice(0, 2)] : [];
    const [x, y, scale] = this.follow([here, ...path, ...targets, ...layers.flatMap(({ extent }) => extent)], width, height);
    const paint = (shape, fill, stroke, widthPx) => {
      if (fill) Object.assign(pen, { fillStyle: colour(fill) }).fill(shape);
      if (stroke) Object.assign(pen, { strokeStyle: colour(stroke), lineWidth: widthPx / scale }).stroke(shape);
    };

    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.lineJoin = pen.lineCap = "round";
    pen.save();
    pen.transform(0, -scale, -scale, 0, width / 2 + scale * y, height / 2 + scale * x);
    for (const { shapes } of layers) paint(shapes[FLOOR], "floor", "floor", 2);
    paint(metreLines(x, y, Math.max(width, height) / scale), null, "grid", 1);
    for (const { shapes } of layers) paint(shapes[DROP], "drop");
    for (const { shapes } of layers) paint(shapes[OBSTACLE], "obstacle", "obstacle", 1);
    if (path.length) {
      paint(line([...path, here]), null, "accent", 3.5);
      paint(disc(...path[0], 5 / scale), "card", "accent", 3);
    }
    if (target) paint(disc(...targets[0], 8 / scale), target.is_confirmed ? "target" : "card", "target", 4);
    pen.translate(...here);
    pen.rotate((base.yaw_deg * Math.PI) / 180);
    paint(footprint.length ? line([...footprint, footprint[0]]) : disc(0, 0, 0.17), "accent", "accent", 4);
    const middle = footprint.reduce((sum, [ahead]) => sum + ahead / footprint.length, 0);
    paint(line([[middle - 0.04, 0.08], [middle + 0.06, 0], [middle - 0.04, -0.08]]), null, "on-accent", 3);
    pen.restore();

    Object.assign(pen, { fillStyle: colour("soft"), font: `12px ${style.fontFamily}` });
    pen.fillRect(14, height - 16, scale, 2);
    pen.fillText("1 m", 14, height - 22);
  }

  /** Eases towards the frame that holds all the points. */
  follow(points, width, height) {
    const [[x, spanX], [y, spanY]] = [0, 1].map((axis) => {
      const values = points.map((point) => point[axis]);
      const [low, high] = [Math.min(...values), Math.max(...values)];
      return [(low + high) / 2, Math.max(high - low + 2 * MARGIN_M, LEAST_SPAN_M)];
    });
    const wanted = [x, y, Math.min(height / spanX, width / spanY)];
    this.frame = (this.frame ?? wanted).map((value, index) => value + EASING * (wanted[index] - value));
    return this.frame;
  }
}

function line(points) {
  const shape = new Path2D();
  for (const point of points) shape.lineTo(...point);
  return shape;
}

function disc(x, y, radius) {
  const shape = new Path2D();
  shape.arc(x, y, radius, 0, 2 * Math.PI);
  return shape;
}

function metreLines(x, y, reach) {
  const shape = new Path2D();
  for (let offset = -Math.ceil(reach); offset <= reach; offset++) {
    shape.addPath(line([[Math.round(x) + offset, y - reach], [Math.round(x) + offset, y + reach]]));
    shape.addPath(line([[x - reach, Math.round(y) + offset], [x + reach, Math.round(y) + offset]]));
  }
  return shape;
}

/** A path for each cell value, and two opposite corners of the known cells. */
function traceGrid(grid) {
  const shapes = { [FLOOR]: new Path2D(), [DROP]: new Path2D(), [OBSTACLE]: new Path2D() };
  if (!grid) return { shapes, extent: [] };
  const { corner_m: [x0, y0], cell_m: cell, width } = grid;
  const cells = atob(grid.cells);
  let [low, high] = [[Infinity, Infinity], [-Infinity, -Infinity]];
  for (let first = 0, end = 1; first < cells.length; first = end++) {
    while (end % width && cells[end] === cells[first]) end++; // a run of equal cells is one rectangle
    const shape = shapes[cells.charCodeAt(first)];
    if (!shape) continue;
    const [x, y, length] = [x0 + (first % width) * cell, y0 + Math.floor(first / width) * cell, (end - first) * cell];
    shape.rect(x, y, length, cell);
    low = [Math.min(low[0], x), Math.min(low[1], y)];
    high = [Math.max(high[0], x + length), Math.max(high[1], y + cell)];
  }
  return { shapes, extent: low[0] < Infinity ? [low, high] : [] };
}
