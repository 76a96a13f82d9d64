// Sorts, filters and saves the tables, and copies commands. Without it the page shows everything, in its first order.
"use strict";

const collator = new Intl.Collator("en", { numeric: true });

const FACTORS = {
  B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40, ns: 1e3, "\u00b5s": 1e6, ms: 1e9, s: 1e12,
};
const AMOUNT = new RegExp(`([\\d.]+) ?(${Object.keys(FACTORS).join("|")})(?!\\w)`, "g");

// Sizes and times within a text become whole numbers, which the collator orders by value.
const sortable = (text) => text.trim().replace(AMOUNT, (_, number, unit) => Math.round(number * FACTORS[unit]));

function button(text, onClick) {
  const made = Object.assign(document.createElement("button"), { textContent: text });
  made.addEventListener("click", () => onClick(made));
  return made;
}

// A column of numbers has them in data-order, since "900 ns" is less than "1 ms".
function sortRows(table, column, direction) {
  const rows = [...table.tBodies[0].rows];
  const numeric = rows.some((row) => row.cells[column].dataset.order);
  const key = (cell) => (numeric ? cell.dataset.order : sortable(cell.textContent));
  rows.sort((first, second) => {
    const [a, b] = [key(first.cells[column]), key(second.cells[column])];
    if (!a || !b) return !a - !b; // empty cells come last, either way
    return direction * (numeric ? a - b : collator.compare(a, b));
  });
  table.tBodies[0].append(...rows);
}

function makeSortable(table) {
  const headers = [...table.tHead.rows[0].cells];
  for (const header of headers) {
    const sorter = button("", () => {
      const descending = header.getAttribute("aria-sort") === "ascending";
      headers.forEach((each) => each.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", descending ? "descending" : "ascending");
      sortRows(table, header.cellIndex, descending ? -1 : 1);
    });
    sorter.append(...header.childNodes);
    header.append(sorter);
  }
}

// Where a row is shown as a block, each cell needs its column's name.
function labelCells(table) {
  const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
  for (const row of table.tBodies[0].rows)
    for (const cell of row.cells) if (cell.textContent.trim()) cell.dataset.heading = headings[cell.cellIndex];
}

// The rows that the filter has kept, in their present order, as summary.csv has them.
function download(table) {
  const rows = [table, ...table.tBodies[0].rows].filter((row) => !row.hidden);
  const file = new Blob(rows.map((row) => row.dataset.csv), { type: "text/csv" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "cases.csv" }).click();
}

// Hyphens and plus signs belong to a word, as in two-sided and UPC++.
const wordsOf = (text) => text.toLowerCase().split(/[\s,;:=()/\u2020]+/).filter(Boolean);

// A row stays if it holds every word.
function addFilter(table) {
  const rows = [...table.tBodies[0].rows];
  const texts = rows.map((row) => [row.dataset.words, ...[...row.cells].map((cell) => cell.textContent)].join(" "));
  const held = texts.map((text) => new Set(wordsOf(text)));
  const input = Object.assign(document.createElement("input"), {
    type: "search",
    placeholder: "Filter by whole words",
    ariaLabel: "Filter the rows by words",
  });
  const count = document.createElement("output");
  input.addEventListener("input", () => {
    const words = wordsOf(input.value);
    rows.forEach((row, index) => (row.hidden = !words.every((word) => held[index].has(word))));
    count.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
  });
  const bar = Object.assign(document.createElement("p"), { className: "filter" });
  bar.append(input, count);
  if (table.dataset.csv) bar.append(button("Download as CSV", () => download(table)));
  table.parentElement.before(bar);
}

function addCopying(command) {
  const code = command.querySelector("code");
  const copy = (pressed) => {
    getSelection().selectAllChildren(code);
    navigator.clipboard?.writeText(code.textContent).then(() => (pressed.textContent = "Copied"));
  };
  command.append(button("Copy", copy));
}

// Paper cannot be unfolded.
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((each) => (each.open = true)));
document.querySelectorAll(".command").forEach(addCopying);
document.querySelectorAll("table.rows").forEach(labelCells);
document.querySelectorAll("table").forEach(makeSortable);
document.querySelectorAll("table.filtered").forEach(addFilter);
