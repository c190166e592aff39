// The best choice at the target speed, among the chosen points. It follows report/targets.py.

const RANKING = {
  name: "ranking",
  title: "Every arm at the target speed, best first",
  note: "It is read on straight lines between frontier points. The best measured point that meets the target follows.",
  columns: [
    { key: "arm", heading: "arm" },
    { key: "acceptance", heading: "acceptance" },
    { key: "draft_length", heading: "k", format: "d" },
    { key: "tput_per_gpu", heading: "tok/s/GPU", format: ",.1f" },
    { key: "overstatement", heading: "overstates by", format: "+.1%" },
    { key: "topology", heading: "topology" },
    { key: "concurrency", heading: "users", format: ",d" },
    { key: "measured_interactivity", heading: "its tok/s/user", format: ",.1f" },
    { key: "measured_tput_per_gpu", heading: "its tok/s/GPU", format: ",.1f" },
    { key: "note", heading: "note" },
  ],
};

/** The chosen points of one arm at one draft length. */
class Choice {
  /** `baselinePoints` are those of its real twin on the chosen topologies, whether they are shown or not. */
  constructor(points, series, baselinePoints) {
    this.points = points;
    this.series = series;
    this.first = points.find((point) => point.isMeasured) ?? points[0];

    const gaps = series.gaps.filter((gap) => gap.draft_length === null || gap.draft_length === this.first.draft_length);
    this.frontier = new Frontier(points, gaps);

    this.isForced = points.some((point) => point.forced);
    this.hasTwin = this.isForced && baselinePoints.some((point) => point.forced === false);
    const paired = points.filter((point) => point.twin);
    const twins = distinct(paired.map((point) => point.twin));
    this.pairedFrontier = new Frontier(paired);
    this.twinFrontier = new Frontier(twins);
    this.leftOut = points.length + baselinePoints.length - paired.length - twins.length;
    this.hasUnverifiedTwin = twins.some(isUnverified);
  }

  row(speed) {
    const best = this.frontier.bestPoint(speed);
    const hasGap = this.frontier.hasGapAt(speed);
    const overstatement = this.overstatement(speed);
    return {
      choice: this,
      best,
      workload: this.first.workload,
      arm: this.first.arm,
      acceptance: distinct(this.points.map((point) => point.acceptance)).join(", "),
      draft_length: this.first.draft_length,
      tput_per_gpu: hasGap ? best.y : this.frontier.throughputAt(speed),
      overstatement,
      topology: best?.topology,
      concurrency: best?.concurrency,
      measured_interactivity: best?.x,
      measured_tput_per_gpu: best?.y,
      note: this.notes(speed, overstatement).join("; ") || null,
    };
  }

  overstatement(speed) {
    const forced = this.pairedFrontier.throughputAt(speed);
    const real = this.twinFrontier.throughputAt(speed);
    return this.hasTwin && forced && real ? forced / real - 1 : null;
  }

  notes(speed, overstatement) {
    const best = this.frontier.bestPoint(speed);
    const fastest = this.frontier.corners.at(-1);
    const failed = this.points.filter((point) => !point.isMeasured).length;

    const notes = [];
    if (!best && fastest) notes.push(`reaches only ${figure(fastest.x)}`);
    if (!fastest && failed < this.points.length) notes.push("no point is within the limit on TTFT");
    if (this.frontier.hasGapAt(speed)) notes.push("the measured point's, since the next one failed");
    if (best && (this.frontier.segmentAt(speed) ?? [best]).some(isUnverified)) notes.push("unverified");
    if (failed) notes.push(`${counted(failed, "point")} failed`);
    if (this.series.lacking.length) notes.push(`lacks ${counted(this.series.lacking.length, "point")} that other arms have`);
    if (!best || !this.isForced) return notes;

    if (!this.hasTwin) notes.push("it has no real twin");
    else if (overstatement === null) notes.push("no pair of twins reaches this speed");
    if (this.hasTwin && this.leftOut) notes.push(`the overstatement leaves out ${counted(this.leftOut, "point")}`);
    if (this.hasTwin && this.hasUnverifiedTwin) notes.push("its twin is unverified");
    return notes;
  }
}

function isUnverified(point) {
  return point.symbol === "unverified";
}

/** Show the best arm that can be shipped and the best forced one, and return their best measured points. */
function showBest(ranking) {
  const answers = [];
  const bestPoints = [];
  for (const isForced of [false, true]) {
    const rows = ranking.filter((row) => row.choice.isForced === isForced);
    if (!rows.length) continue;

    let title = isForced ? "Best forced arm" : "Best real arm";
    if (!isForced && rows[0].choice.first.forced === null) title = "Best arm";
    answers.push(element("div", { className: "answer" }, element("p", { className: "kicker" }, title), ...answer(rows[0])));
    if (rows[0].best) bestPoints.push(rows[0].best);
  }
  byId("best").replaceChildren(...answers);
  return bestPoints;
}

function answer(row) {
  if (!row.best) return [element("p", {}, "No measured point is this fast.")];

  const k = `k=${row.draft_length}`;
  const name = row.draft_length && !row.arm.split(" ").includes(k) ? `${row.arm} ${k}` : row.arm;
  const { topology, concurrency, x, y } = row.best;
  const lines = [
    element("p", {}, swatch(row.choice.series), element("strong", {}, name)),
    element("p", {}, element("span", { className: "figure" }, figure(row.tput_per_gpu)), " tokens/s per GPU"),
  ];
  if (row.overstatement !== null) {
    lines.push(element("p", {}, element("strong", {}, formatted(row.overstatement, "+.1%")), " against its real twin"));
  }
  const measured = `Ringed: ${topology} at concurrency ${concurrency ?? "?"}, measured at ${figure(y)} per GPU and ${figure(x)} per user.`;
  lines.push(element("p", { className: "faint small" }, measured));
  if (row.note) lines.push(element("p", { className: "caveat" }, `Note: ${row.note}.`));
  return lines;
}
