const designs = columns(data.designs);
const settings = columns(data.settings);

/** One row of a packed table. */
function record(table, row) {
  const entries = Object.entries(table).map(([name, { distinct, codes }]) => [name, distinct[codes[row]] ?? null]);
  return Object.fromEntries(entries);
}

const arrayName = (row) =>
  `${designs.rows[row]}×${designs.columns[row]} ${designs.topology[row] ?? designs.architecture[row]}`;

function showDesign(row) {
  const setting = (tag) => (name) => element(tag, {}, `${name} `, element("b", {}, number(designs[name][row])));
  const given = data.parameters.filter((name) => designs[name][row] !== null);
  const varies = (name) => data.designs[name].distinct.length > 1;
  $("#design").replaceChildren(
    element(
      "div",
      {},
      element(
        "div",
        { className: "bar" },
        element("p", { className: "eyebrow grow" }, designs.role[row] ?? "A kernel fails"),
        element("code", {}, designs.design_id[row]),
      ),
      element("h2", {}, arrayName(row)),
      element("p", { className: "note" }, designs.message[row] ?? ""),
    ),
    element("ul", { className: "chips" }, ...given.filter(varies).map(setting("li"))),
    ...Object.keys(data.parts).map((total) => breakdown(total, row)),
    element("p", { className: "note" }, ...given.filter((name) => !varies(name)).map(setting("span"))),
  );
  showKernels(row);
}

function breakdown(total, row) {
  const parts = Object.entries(record(data.parts[total], row)).filter(([, value]) => value);
  if (!parts.length) return "";
  parts.sort((a, b) => b[1] - a[1]);
  const cells = parts.flatMap(([name, value]) => [
    element("span", {}, name.replaceAll("_", " ")),
    element("i", { style: `width: ${(100 * value) / parts[0][1]}%` }),
    element("output", {}, number(value)),
  ]);
  const heading = element("h4", {}, `${data.measures[total].title}: ${number(designs[total][row])}`);
  return element("div", { id: `${total}-parts` }, heading, element("div", { className: "parts" }, ...cells));
}

function kernelsOf(row) {
  const { distinct, codes } = data.cells.design_id;
  const code = distinct.indexOf(row);
  const cells = [];
  codes.forEach((each, position) => each === code && cells.push(record(data.cells, position)));
  return cells.sort((a, b) => data.kernels.indexOf(a.kernel) - data.kernels.indexOf(b.kernel));
}

function showKernels(row) {
  const cells = kernelsOf(row);
  const cycles = ({ cycles, cycles_low: low, cycles_high: high }) =>
    element("span", {}, number(cycles), low < high ? element("small", {}, ` (${number(low)}–${number(high)})`) : "");
  const cause = (cell) => [cell.status === "ok" ? cell.limit : cell.status, cell.detail].filter(Boolean).join(": ");
  const seeds = ["Seeds ok", "numeric", (cell) => `${cell.seeds_ok}/${cell.seeds}`];
  const layout = [
    ["Kernel", "", (cell) => cell.kernel],
    ["II", "numeric", (cell) => number(cell.ii)],
    ["Bound", "numeric", (cell) => number(cell.bound)],
    ["Cycles", "numeric", cycles],
    ["Unrolled", "numeric", (cell) => (cell.unroll_factor ? `×${cell.unroll_factor}` : "–")],
    ["II per iteration", "numeric", (cell) => number(cell.ii_per_iteration)],
    ...(cells.some((cell) => cell.seeds > 1) ? [seeds] : []),
    ["Limit or failure", "prose", cause],
  ];
  const head = element("tr", {}, ...layout.map(([name, className]) => element("th", { className }, name)));
  const line = (cell) => element("tr", {}, ...layout.map(([, className, text]) => element("td", { className }, text(cell))));
  const table = element("table", {}, element("thead", {}, head), element("tbody", {}, ...cells.map(line)));
  const command = element("code", {}, `${data.viewCommand} ${designs.design_id[row]} KERNEL`);
  $("#design-kernels").replaceChildren(
    element("h3", {}, `Kernels on this ${arrayName(row)}`),
    element("div", { className: "scroll" }, table),
    element("p", { className: "note" }, "To see a mapping: ", command),
  );
}
