// Small helpers. Users' text enters the page only as text nodes, through `element`.

const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child != null));
  return made;
}

/** A short line in the colour and the dashes of a series. */
function swatch(series) {
  const namespace = "http://www.w3.org/2000/svg";
  const line = document.createElementNS(namespace, "path");
  line.setAttribute("d", "M0 5H26");
  line.setAttribute("stroke", series.colour);
  line.setAttribute("stroke-width", 2.5);
  line.setAttribute("stroke-dasharray", series.dash.join(" "));

  const image = document.createElementNS(namespace, "svg");
  image.setAttribute("class", "swatch");
  image.append(line);
  return image;
}

const numberFormats = new Map();

/** A value as text. The format is a column's, as Python writes it, such as `,.1f` or `+.1%`. It is empty for text. */
function formatted(value, format) {
  if (value == null) return "-";
  if (!format) return String(value);

  if (!numberFormats.has(format)) {
    const decimals = Number(format.match(/\d/)?.[0] ?? 0);
    const options = {
      style: format.endsWith("%") ? "percent" : "decimal",
      signDisplay: format.startsWith("+") ? "exceptZero" : "auto",
      minimumFractionDigits: decimals,
      maximumFractionDigits: decimals,
    };
    numberFormats.set(format, new Intl.NumberFormat("en", options));
  }
  return numberFormats.get(format).format(value);
}

const figure = (value) => formatted(value, value < 10 ? ",.2f" : ",.1f");
const counted = (count, noun) => `${formatted(count, ",d")} ${noun}${count === 1 ? "" : "s"}`;
const distinct = (values) => [...new Set(values)];
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);

function grouped(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(key(item))) groups.set(key(item), []);
    groups.get(key(item)).push(item);
  }
  return groups;
}

function download(name, url) {
  element("a", { href: url, download: name }).click();
}
