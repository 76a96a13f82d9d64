// Sorts and filters the tables. Without it the page shows everything, in its first order.
"use strict";

const collator = new Intl.Collator("en", { numeric: true });

// A column of numbers has them in data-order, since "900 ns" is less than "1 ms".
function sortRows(table, column, direction) {
  const rows = [...table.tBodies[0].rows];
  const numeric = rows.some((row) => row.cells[column].dataset.order);
  const key = (cell) => (numeric ? cell.dataset.order : cell.textContent.trim());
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
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    button.addEventListener("click", () => {
      const descending = header.getAttribute("aria-sort") === "ascending";
      headers.forEach((each) => each.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", descending ? "descending" : "ascending");
      sortRows(table, header.cellIndex, descending ? -1 : 1);
    });
  }
}

// A row stays if it holds every word.
function addFilter(table) {
  const rows = [...table.tBodies[0].rows];
  const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());
  const input = Object.assign(document.createElement("input"), {
    type: "search",
    placeholder: "Filter by words",
    ariaLabel: "Filter the rows by words",
  });
  const count = document.createElement("output");
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(/\s+/);
    rows.forEach((row, index) => (row.hidden = !words.every((word) => texts[index].includes(word))));
    count.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
  });
  const bar = Object.assign(document.createElement("p"), { className: "filter" });
  bar.append(input, count);
  table.parentElement.before(bar);
}

document.querySelectorAll("table").forEach(makeSortable);
document.querySelectorAll("table.filtered").forEach(addFilter);
