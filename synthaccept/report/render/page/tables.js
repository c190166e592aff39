// A table that sorts, shows its rows a page at a time, and is saved as CSV.

const ROWS_AT_FIRST = 25;
const ROWS_AT_A_TIME = 500;
const LONGEST_UNWRAPPED_TEXT = 40;
const FORMULA_START = /^\s*[=+@-]/;

const naturally = new Intl.Collator("en", { numeric: true }).compare;

class TableView {
  constructor({ name, title, note, columns }, isOpen) {
    this.name = name;
    this.columns = columns;
    this.rows = [];
    this.sorting = null;
    this.limit = ROWS_AT_FIRST;

    this.count = element("span", { className: "faint" });
    this.headings = columns.map((column) => this.heading(column));
    this.body = element("tbody");
    this.more = element("button", { className: "more", onclick: () => this.showMore() });
    const save = element("button", { className: "save", hidden: !columns.length, onclick: () => this.save() }, "Save CSV");

    const head = element("thead", {}, element("tr", {}, ...this.headings));
    this.element = element(
      "details",
      { id: name, className: "card", open: isOpen },
      element("summary", {}, title, this.count),
      element("div", { className: "table-tools" }, element("p", { className: "faint" }, note), save),
      element("div", { className: "scroll" }, element("table", {}, head, this.body)),
      this.more,
    );
  }

  heading(column) {
    const button = element("button", { onclick: () => this.sortBy(column) }, column.heading);
    return element("th", { className: column.format ? "number" : "", scope: "col" }, button);
  }

  show(rows) {
    this.rows = rows;
    this.draw();
  }

  showMore() {
    this.limit += ROWS_AT_A_TIME;
    this.draw();
  }

  sortBy(column) {
    const isReversal = this.sorting?.column === column && this.sorting.direction === 1;
    this.sorting = { column, direction: isReversal ? -1 : 1 };

    this.headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    this.headings[this.columns.indexOf(column)].setAttribute("aria-sort", isReversal ? "descending" : "ascending");
    this.draw();
  }

  /** The rows in the reader's order. Those with no value come last in either direction. */
  sortedRows() {
    if (!this.sorting) return this.rows;

    const { key, format } = this.sorting.column;
    const compare = format ? (first, second) => first - second : naturally;
    const withValue = this.rows.filter((row) => row[key] != null);
    withValue.sort((first, second) => this.sorting.direction * compare(first[key], second[key]));
    return withValue.concat(this.rows.filter((row) => row[key] == null));
  }

  draw() {
    const rows = this.sortedRows().slice(0, this.limit);
    this.body.replaceChildren(...rows.map((row) => this.line(row)));
    this.count.textContent = ` (${formatted(this.rows.length, ",d")})`;

    const unseen = this.rows.length - rows.length;
    this.more.hidden = unseen === 0;
    this.more.textContent = `Show ${counted(Math.min(unseen, ROWS_AT_A_TIME), "more row")}`;
  }

  line(row) {
    const cells = this.columns.map(({ key, format }) => {
      const text = formatted(row[key], format);
      let className = format ? "number" : "";
      if (text.length > LONGEST_UNWRAPPED_TEXT) className = "prose";
      return element("td", { className }, text);
    });
    return element("tr", { className: row.isMeasured === false ? "failed" : "" }, ...cells);
  }

  /** Save all the rows that the filters leave, with their figures unrounded, under the keys of the JSON. */
  save() {
    const keys = distinct(["workload", ...this.columns.map((column) => column.key)]);
    const lines = [keys.join(",")];
    for (const row of this.sortedRows()) {
      lines.push(keys.map((key) => csvCell(row[key])).join(","));
    }
    const file = new Blob([lines.join("\r\n") + "\r\n"], { type: "text/csv" });
    download(`${this.name}.csv`, URL.createObjectURL(file));
  }
}

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = FORMULA_START.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}

/** An object for each row of a table, whose data has a list of values for each key. */
function rowsOf(table) {
  const rows = [];
  for (const [key, values] of Object.entries(table.values)) {
    values.forEach((value, index) => {
      rows[index] ??= {};
      rows[index][key] = value;
    });
  }
  return rows;
}
