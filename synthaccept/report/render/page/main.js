// Reads the data, and keeps the chart, the best choice and the tables in step with the filters and the target.

const ALL_REAL = Symbol("real");
const ALL_FORCED = Symbol("forced");
const OPEN_TABLES = ["gain", "uplift", "points"];
const SLIDER_STEPS = 200;

const data = JSON.parse(byId("data").textContent);
const rowsByTable = data.tables.map(rowsOf);
const points = rowsByTable.at(-1);
points.forEach((point, index) => {
  const mark = data.marks[index];
  Object.assign(point, mark, {
    mark,
    twin: points[data.twins[index]],
    isMeasured: data.measured[index],
    hasCaution: data.hasCaution[index],
    pairNotes: data.pairNotes[index],
  });
});
const pointsByWorkload = grouped(points, (point) => point.workload);

/** A menu with one choice for each value. `undefined` stands for all. */
class Filter {
  constructor(id, onChange) {
    this.menu = byId(id);
    this.menu.onchange = onChange;
    this.values = [];
  }

  /** Offer new choices, each a value and its label. The present choice stays if it is among them. */
  offer(choices) {
    const present = this.value;
    this.values = choices.map(([value]) => value);
    this.menu.replaceChildren(...choices.map(([, label]) => element("option", {}, label)));
    this.menu.selectedIndex = Math.max(this.values.indexOf(present), 0);
  }

  get value() {
    return this.values[this.menu.selectedIndex];
  }

  /** A row that has no such value, as one about all topologies, is always let through. */
  admits(value) {
    return this.value === undefined || value === undefined || value === this.value;
  }
}

const workloadFilter = new Filter("workload-filter", changeWorkload);
const armFilter = new Filter("arm-filter", applyFilters);
const draftLengthFilter = new Filter("draft-length-filter", applyFilters);
const topologyFilter = new Filter("topology-filter", applyFilters);
const hiddenSeries = new Set();

const chart = new Chart(data);
const rankingView = new TableView(RANKING, true);
const tableViews = data.tables.map((table) => {
  const columns = table.columns.filter((column) => column.key !== "workload");
  const title = table.name === "at" ? "The answers at the speeds given with --at" : table.title;
  return new TableView({ ...table, title, columns }, OPEN_TABLES.includes(table.name));
});
let choices = [];

const workloadPoints = () => pointsByWorkload.get(workloadFilter.value.name);

function workloadLabel(workload) {
  const hasFailed = !pointsByWorkload.get(workload.name).some((point) => point.isMeasured);
  return hasFailed ? `${workload.name} (every point failed)` : workload.name;
}

async function changeWorkload() {
  const offered = (key, label = String) => {
    const values = distinct(workloadPoints().map((point) => point[key]));
    return values.sort(naturally).map((value) => [value, label(value)]);
  };
  const draftLengthLabel = (k) => (k === 0 ? "0 (speculation off)" : String(k ?? "not known"));

  const kindsOfArm = [];
  if (workloadPoints().some((point) => point.forced) && offered("arm").length > 2) {
    kindsOfArm.push([ALL_REAL, "All that are not forced"], [ALL_FORCED, "All that are forced"]);
  }
  armFilter.offer([[undefined, "All"], ...kindsOfArm, ...offered("arm")]);
  draftLengthFilter.offer([[undefined, "All"], ...offered("draft_length", draftLengthLabel)]);
  topologyFilter.offer([[undefined, "All"], ...offered("topology")]);

  hiddenSeries.clear();
  fitSlider();
  await applyFilters();
}

/** Give the slider the workload's range. A target beyond it becomes a round speed in its middle. */
function fitSlider() {
  const speeds = workloadPoints().filter((point) => point.isMeasured).map((point) => point.x);
  speeds.sort((first, second) => first - second);
  const fastest = speeds.at(-1) ?? 100;
  const step = 10 ** Math.round(Math.log10(fastest / SLIDER_STEPS));
  Object.assign(byId("target-slider"), { min: 0, max: Math.ceil(fastest / step) * step, step });

  const present = Number(byId("target").value);
  const isUsersOwn = present === data.target;
  if (!present || (present > fastest && !isUsersOwn)) {
    byId("target").value = Number((((speeds[0] ?? 0) + fastest) / 2).toPrecision(2));
  }
  byId("target-slider").value = byId("target").value;
}

function isChosenArm(point) {
  if (armFilter.value === ALL_REAL) return !point.forced;
  if (armFilter.value === ALL_FORCED) return point.forced;
  return armFilter.admits(point.arm);
}

/** The points that the filters and the legend leave, with their series and frontiers. */
function select() {
  const workload = workloadFilter.value;
  const filtered = workloadPoints().filter(
    (point) => isChosenArm(point) && draftLengthFilter.admits(point.draft_length) && topologyFilter.admits(point.topology),
  );
  const bySeries = grouped(filtered, (point) => point.series);
  const offeredSeries = workload.series.filter((series) => bySeries.has(series.label));

  const shownSeries = offeredSeries.filter((series) => !hiddenSeries.has(series.label)).map((series) => ({
    ...series,
    points: bySeries.get(series.label),
    gaps: series.gaps.filter((gap) => topologyFilter.admits(gap.topology)),
    lacking: series.lacking.filter((topology) => topologyFilter.admits(topology)),
  }));

  const chosen = (filter) => filter.menu.selectedOptions[0].text;
  return {
    workload,
    offeredSeries,
    series: shownSeries,
    points: filtered.filter((point) => !hiddenSeries.has(point.series)),
    frontiers: shownSeries.map((series) => new Frontier(series.points, series.gaps)),
    description:
      `Arm: ${chosen(armFilter)}. Draft length: ${chosen(draftLengthFilter)}. Topology: ${chosen(topologyFilter)}. ` +
      "Rings mark the best points that meet the target speed, which is the upright line.",
  };
}

function choicesIn(selection) {
  const onChosenTopologies = workloadPoints().filter((point) => topologyFilter.admits(point.topology));
  const byArm = grouped(onChosenTopologies, (point) => point.arm);

  return selection.series.flatMap((series) =>
    [...grouped(series.points, (point) => point.draft_length)].map(([k, members]) => {
      const mayHaveThisK = (point) => k === null || point.draft_length === null || point.draft_length === k;
      const baselinePoints = (byArm.get(members[0].baseline) ?? []).filter(mayHaveThisK);
      const baselineSeries = new Set(baselinePoints.map((point) => point.series));
      const gaps = selection.workload.series.filter(({ label }) => baselineSeries.has(label)).flatMap(({ gaps }) => gaps);
      return new Choice(members, series, { points: baselinePoints, gaps });
    }),
  );
}

async function applyFilters() {
  const selection = select();
  drawLegend(selection.offeredSeries);
  choices = choicesIn(selection);

  const arms = new Set(selection.points.map((point) => point.arm));
  const isChosen = (row) =>
    row.workload === selection.workload.name &&
    arms.has(row.arm) &&
    draftLengthFilter.admits(row.draft_length) &&
    topologyFilter.admits(row.topology);
  tableViews.forEach((view, index) => view.show(view.name === "points" ? selection.points : rowsByTable[index].filter(isChosen)));

  await chart.show(selection);
  await applyTarget();
}

function drawLegend(offeredSeries) {
  const buttons = offeredSeries.map((series, index) => {
    const button = element("button", {}, swatch(series), series.label);
    button.setAttribute("aria-pressed", !hiddenSeries.has(series.label));
    button.onclick = async () => {
      if (!hiddenSeries.delete(series.label)) hiddenSeries.add(series.label);
      await applyFilters();
      byId("legend").children[index].focus();
    };
    return button;
  });
  byId("legend").replaceChildren(...buttons);
}

async function applyTarget() {
  const speed = Math.max(Number(byId("target").value), 0);
  const ranking = rankingAt(speed, choices);
  rankingView.show(ranking);
  await chart.showTarget(speed, showBest(ranking));
}

byId("target").oninput = () => {
  byId("target-slider").value = byId("target").value;
  applyTarget();
};
byId("target-slider").oninput = () => {
  byId("target").value = byId("target-slider").value;
  applyTarget();
};

byId("tables").append(rankingView.element, ...tableViews.map((view) => view.element));
byId("target").value = data.target ?? "";

// The first workload that has something to draw is shown at the start.
workloadFilter.offer(data.workloads.map((workload) => [workload, workloadLabel(workload)]));
const firstMeasured = points.find((point) => point.isMeasured) ?? points[0];
workloadFilter.menu.selectedIndex = data.workloads.findIndex((workload) => workload.name === firstMeasured.workload);
await changeWorkload();
