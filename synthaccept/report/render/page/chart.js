// The chart on the screen: what it draws of the chosen points, zooming, pointing at a point, and saving it.

const AXIS_HEADROOM = 1.06;
const ZOOM_STEP = 1.6;
const POINTING_PIXELS = 24;
const SMALLEST_BOX_PIXELS = 12;
const LABEL_PIXELS = { x: 30, y: 16 };
const PHONE_WIDTH = 600;
const PNG_SCALE = 2;
const EMBED_OPTIONS = { actions: false, renderer: "svg", mode: "vega-lite", tooltip: false };

class Chart {
  constructor(settings) {
    this.settings = settings;
    this.view = null;
    this.selection = null;
    this.zoomed = null; // the ranges of the axes, or null to fit all the points
    this.overlays = { target: [], best: [] };
    this.drawnPoints = [];
    this.marks = [];
    this.pointed = null; // the point that was last tapped or clicked
    this.listen();
  }

  /** Draw a selection. Another workload has another panel, which is built anew. */
  async show(selection) {
    const isNewPanel = selection.workload !== this.selection?.workload;
    this.selection = selection;
    this.pointed = null;
    if (isNewPanel) {
      this.zoomed = null;
      this.view?.finalize();
      this.view = null;
      this.view = (await vegaEmbed("#chart", this.screenSpecification(), EMBED_OPTIONS)).view;
    }
    await this.draw();
  }

  /** Mark the target speed, and ring the best points that meet it. */
  async showTarget(speed, bestPoints) {
    this.overlays = { target: [{ x: speed }], best: bestPoints.map(({ x, y }) => ({ x, y })) };
    await this.view?.data("target", this.overlays.target).data("best", this.overlays.best).runAsync();
  }

  specification() {
    const spec = structuredClone(this.selection.workload.panel);
    spec.config = structuredClone(this.settings.theme);
    spec.layer.push(...structuredClone(this.settings.targetLayers));
    spec.params = Object.entries(this.ranges()).map(([axis, value]) => ({ name: `${axis}Range`, value }));
    spec.encoding.x.scale = { domain: { expr: "xRange" }, nice: false, zero: false };
    spec.encoding.y.scale = { domain: { expr: "yRange" }, nice: false, zero: false };
    return spec;
  }

  /** On the screen, the page has the titles and the legend, and the style sheet has the colours of the theme. */
  screenSpecification() {
    const spec = this.specification();
    const isPhone = byId("chart").clientWidth < PHONE_WIDTH;
    delete spec.title;
    for (const { encoding } of [spec, ...spec.layer]) {
      for (const channel of Object.values(encoding)) {
        if (channel?.legend) channel.legend = null;
      }
    }
    spec.config.axis.tickCount = isPhone ? 5 : 8;
    const size = { width: "container", height: isPhone ? 360 : 480, autosize: { type: "fit", contains: "padding", resize: true } };
    return { ...spec, ...size, background: "transparent", padding: { left: 2, top: 8, right: 14, bottom: 2 } };
  }

  ranges() {
    if (this.zoomed) return this.zoomed;
    const measured = this.selection.points.filter((point) => point.isMeasured);
    const range = (axis) => [0, AXIS_HEADROOM * largest(measured.map((point) => point[axis])) || 1];
    return { x: range("x"), y: range("y") };
  }

  async draw() {
    if (!this.view) return;
    hideDetails();
    const ranges = this.ranges();
    await this.view.signal("xRange", ranges.x).signal("yRange", ranges.y).runAsync();

    const isWithin = (point, axis) => ranges[axis][0] <= point[axis] && point[axis] <= ranges[axis][1];
    this.chooseMarks(this.selection.points.filter((point) => point.isMeasured && isWithin(point, "x") && isWithin(point, "y")));
    for (const [name, rows] of Object.entries(this.datasets())) this.view.data(name, rows);
    await this.view.runAsync();
    this.describe();
  }

  datasets() {
    const lines = this.selection.frontiers.flatMap((frontier) => frontier.vertices());
    return structuredClone({ marks: this.marks, lines, ...this.overlays });
  }

  /** Draw each corner of a frontier, and an even sample of the other points. */
  chooseMarks(points) {
    const allCorners = new Set(this.selection.frontiers.flatMap((frontier) => frontier.corners));
    const corners = points.filter((point) => allCorners.has(point));
    const dominated = points.filter((point) => !allCorners.has(point));
    const stride = Math.floor(dominated.length / this.settings.mostDominatedMarks) + 1;
    const sample = dominated.filter((_, index) => index % stride === 0);
    const labelled = this.toLabel(corners);

    this.drawnPoints = [...sample, ...corners];
    this.marks = [
      ...sample.map((point) => point.mark),
      ...corners.map((point) => ({ ...point.mark, frontier: true, labelled: labelled.includes(point) })),
    ];
  }

  toLabel(corners) {
    const labelled = [];
    if (corners.length > this.settings.mostLabels) return labelled;

    for (const point of corners.filter((corner) => corner.concurrency)) {
      const { x, y } = this.placeOf(point);
      const taken = labelled.map((other) => this.placeOf(other));
      if (taken.every((at) => Math.abs(x - at.x) > LABEL_PIXELS.x || Math.abs(y - at.y) > LABEL_PIXELS.y)) {
        labelled.push(point);
      }
    }
    return labelled;
  }

  describe() {
    const chosen = this.selection.points;
    const failed = chosen.filter((point) => !point.isMeasured).length;
    let text = `Drawn: ${formatted(this.marks.length, ",d")} of ${counted(chosen.length, "point")}`;
    if (failed) text += `; ${formatted(failed, ",d")} failed`;
    const hasLabels = this.marks.some((mark) => mark.labelled);
    byId("shown").textContent = hasLabels ? `${text}. Numbers are concurrency.` : `${text}.`;

    const notice = byId("nothing-drawn");
    notice.hidden = chosen.length > failed;
    notice.textContent = failed ? `Nothing to draw: ${counted(failed, "point")} failed.` : "No point fits these filters.";
  }

  // Places are in pixels from the corner of the chart's frame.

  origin() {
    const [x, y] = this.view.origin();
    return { x: x + this.view.padding().left, y: y + this.view.padding().top };
  }

  placeOf(point) {
    const origin = this.origin();
    return { x: origin.x + this.view.scale("x")(point.x), y: origin.y + this.view.scale("y")(point.y) };
  }

  valueAt(place, axis) {
    return Math.max(this.view.scale(axis).invert(place[axis] - this.origin()[axis]), 0);
  }

  /** Show the details of the point that is nearest to a place, if one is near. */
  pointAt(place) {
    let nearest = null;
    let least = POINTING_PIXELS;
    for (const point of this.drawnPoints) {
      const { x, y } = this.placeOf(point);
      const distance = Math.hypot(x - place.x, y - place.y);
      if (distance <= least) [nearest, least] = [point, distance];
    }

    if (nearest) showDetails(nearest, this.placeOf(nearest));
    else hideDetails();
    return nearest;
  }

  /** Zoom around the point that was last tapped, or else the best one, which then moves to the middle. */
  zoomBy(factor) {
    const ranges = this.ranges();
    const centre = this.pointed ?? this.overlays.best[0];
    const scaled = (axis) => {
      const [low, high] = ranges[axis];
      const isInView = centre && low <= centre[axis] && centre[axis] <= high;
      const width = (high - low) / factor;
      const start = Math.max((isInView ? centre[axis] : (low + high) / 2) - width / 2, 0);
      return [start, start + width];
    };
    this.zoomTo({ x: scaled("x"), y: scaled("y") });
  }

  zoomToBox(from, to) {
    const range = (axis) => [this.valueAt(from, axis), this.valueAt(to, axis)].sort((first, second) => first - second);
    const ranges = { x: range("x"), y: range("y") };
    if (ranges.x[0] < ranges.x[1] && ranges.y[0] < ranges.y[1]) this.zoomTo(ranges);
  }

  zoomTo(ranges) {
    this.zoomed = ranges;
    this.draw();
  }

  listen() {
    const frame = byId("chart-frame");
    const box = byId("zoom-box");
    const placeOfEvent = (event) => {
      const corner = frame.getBoundingClientRect();
      return { x: event.clientX - corner.left, y: event.clientY - corner.top };
    };

    // A finger scrolls the page, so only a mouse drags a box.
    let dragStart = null;
    frame.addEventListener("pointerdown", (event) => {
      if (event.pointerType !== "mouse" || event.button !== 0) return;
      dragStart = placeOfEvent(event);
      frame.setPointerCapture(event.pointerId);
    });
    frame.addEventListener("pointermove", (event) => {
      if (!this.view || event.pointerType !== "mouse") return;
      if (dragStart) stretch(box, dragStart, placeOfEvent(event));
      else this.pointAt(placeOfEvent(event));
    });
    frame.addEventListener("pointerup", (event) => {
      if (!this.view) return;
      if (box.hidden) this.pointed = this.pointAt(placeOfEvent(event));
      else this.zoomToBox(dragStart, placeOfEvent(event));
      box.hidden = true;
      dragStart = null;
    });
    frame.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && hideDetails());
    frame.addEventListener("dblclick", () => this.zoomTo(null));

    byId("zoom-in").onclick = () => this.zoomBy(ZOOM_STEP);
    byId("zoom-out").onclick = () => this.zoomBy(1 / ZOOM_STEP);
    byId("zoom-reset").onclick = () => this.zoomTo(null);
    byId("save-png").onclick = () => this.save("png");
    byId("save-svg").onclick = () => this.save("svg");
  }

  /** Save the chart as it is shown, but on white and with its titles and legend, since it travels without the page. */
  async save(kind) {
    const spec = { ...this.specification(), datasets: this.datasets(), background: "white", padding: 16 };
    spec.title.subtitle.push(this.selection.description);

    const shown = this.selection.series.map((series) => series.label);
    spec.encoding.color.legend.values = shown;
    spec.layer[0].encoding.strokeDash.legend.values = shown;

    const { view, finalize } = await vegaEmbed(element("div"), spec, EMBED_OPTIONS);
    download(`chart.${kind}`, await view.toImageURL(kind, kind === "png" ? PNG_SCALE : 1));
    finalize();
  }
}

/** Stretch the box of a drag between two places. It stays hidden while it is so small that this may be a click. */
function stretch(box, from, to) {
  const width = Math.abs(to.x - from.x);
  const height = Math.abs(to.y - from.y);
  box.hidden = Math.min(width, height) < SMALLEST_BOX_PIXELS;
  if (!box.hidden) hideDetails();

  box.style.left = `${Math.min(from.x, to.x)}px`;
  box.style.top = `${Math.min(from.y, to.y)}px`;
  box.style.width = `${width}px`;
  box.style.height = `${height}px`;
}
