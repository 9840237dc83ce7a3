// Sorts, searches and unfolds the longer tables. Users' text is only ever handled as text.
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const fold = (text) => text.normalize("NFKC").toLowerCase();

for (const box of document.querySelectorAll(".listing[data-first]")) {
  const find = (selector) => box.querySelector(selector);
  const body = find("tbody"), search = find("[type=search]"), more = find(".more");
  const original = [...body.rows], first = Number(box.dataset.first);
  const rest = JSON.parse(find("script")?.textContent ?? "[]");
  const words = new Map(original.map((row) => [
    row, fold([...row.querySelectorAll(".text")].map((cell) => cell.textContent).join("\n")),
  ]));
  let unfolded = false;

  function show() {
    const query = fold(search?.value.trim() ?? "");
    const matches = [...body.rows].filter((row) => words.get(row).includes(query));
    const shown = new Set(unfolded ? matches : matches.slice(0, first));
    for (const row of original) row.hidden = !shown.has(row);
    more.hidden = matches.length <= first;
    more.textContent = unfolded ? "Show fewer" : `Show all ${matches.length}`;
    const notes = shown.size < original.length ? [`${shown.size} of ${original.length} rows shown.`] : [];
    const others = query ? rest.filter(([name]) => fold(name).includes(query)) : [];
    if (others.length) {
      const named = others.slice(0, 5).map(([name, rank]) => `${name} (rank ${rank})`);
      notes.push(`Not in this table: ${named.join(", ")}${others.length > 5 ? ` and ${others.length - 5} more` : ""}.`);
    }
    find("output").textContent = notes.join(" ");
  }

  function sortBy(heading) {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const isNumber = original.some((row) => "key" in row.cells[heading.cellIndex].dataset);
    const compare = (...rows) => {
      const [a, b] = rows.map((row) => row.cells[heading.cellIndex]);
      if (!isNumber) return sign * byName(a.textContent, b.textContent);
      const blanksLast = ("key" in b.dataset) - ("key" in a.dataset);
      return blanksLast || sign * (a.dataset.key - b.dataset.key) || 0;
    };
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    body.append(...[...original].sort(compare));
    show();
  }

  for (const button of box.querySelectorAll("th button")) {
    button.addEventListener("click", () => sortBy(button.parentElement));
  }
  search?.addEventListener("input", show);
  more.addEventListener("click", () => { unfolded = !unfolded; show(); });
  find("[type=checkbox]")?.addEventListener("change", () => {
    for (const cell of body.querySelectorAll("[title]")) {
      [cell.textContent, cell.title] = [cell.title, cell.textContent];
    }
  });
  find(".tools")?.removeAttribute("hidden");
  show();
}
