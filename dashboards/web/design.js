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
  const given = data.parameters.filter((name) => ![null, ""].includes(designs[name][row]));
  const varies = (name) => data.designs[name].distinct.length > 1;
  const shared = given.filter((name) => !varies(name));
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
    designs.units[row] ? element("code", { title: "Custom units" }, designs.units[row]) : "",
    figures(row),
    ...Object.keys(data.parts).map((total) => breakdown(total, row)),
    element("details", { className: "note" }, element("summary", {}, "Parameters that all designs share"), ...shared.map(setting("span"))),
  );
  showKernels(row);
}

const RTL_VERDICTS = { true: "agrees", false: "differs", null: "–" };

function figures(row) {
  const pairs = ["time_us", "cycles", "clock_ns", "power_mw"].map((name) => [data.measures[name].title, number(designs[name][row])]);
  if (designs.rtl_verified[row] !== null) pairs.push(["On the RTL", RTL_VERDICTS[designs.rtl_verified[row]]]);
  const entry = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  return element("dl", { id: "design-figures" }, ...pairs.map(entry));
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
  const figure = ([name, heading]) => [heading, "numeric", (cell) => number(cell[name])];
  const seeds = [figure(["seed", "Seed"]), ["Seeds ok", "numeric", (cell) => `${cell.seeds_ok}/${cell.seeds}`]];
  const waits = Object.entries({ ...data.waits, dram_bytes: "DRAM bytes" }).filter(([name]) => cells.some((cell) => cell[name]));
  const rtl = ["On the RTL", "", (cell) => RTL_VERDICTS[cell.rtl_verified]];
  const layout = [
    ["Kernel", "", (cell) => cell.kernel],
    ["II", "numeric", (cell) => number(cell.ii)],
    ["Bound", "numeric", (cell) => number(cell.bound)],
    ["Cycles", "numeric", cycles],
    ...waits.map(figure),
    ...["time_us", "power_mw"].map((name) => figure([name, data.measures[name].title])),
    ["Unrolled", "numeric", (cell) => (cell.unroll_factor ? `×${cell.unroll_factor}` : "–")],
    ["II per iteration", "numeric", (cell) => number(cell.ii_per_iteration)],
    ...(cells.some((cell) => cell.seeds > 1) ? seeds : []),
    ...(cells.some((cell) => cell.rtl_verified !== null) ? [rtl] : []),
    ["Limit or failure", "prose", cause],
  ];
  const head = element("tr", {}, ...layout.map(([name, className]) => element("th", { className }, name)));
  const line = (cell) => element("tr", {}, ...layout.map(([, className, text]) => element("td", { className }, text(cell))));
  const table = element("table", {}, element("thead", {}, head), element("tbody", {}, ...cells.map(line)));
  $("#design-kernels").replaceChildren(
    element("h3", {}, `Kernels on this ${arrayName(row)}`),
    element("div", { className: "scroll" }, table),
    viewHint(row, cells.find((cell) => cell.status === "ok")),
  );
}

/** A design of joined folders is viewed in the one that it comes from. */
function viewHint(row, cell) {
  if (!cell) return "";
  const start = data.viewCommands[designs.sweep?.[row] ?? Object.keys(data.viewCommands)[0]];
  const command = [start, designs.design_id[row], data.kernelArguments[data.kernels.indexOf(cell.kernel)]];
  return element("p", { className: "note" }, "To see a kernel's mapping: ", element("code", {}, command.join(" ")));
}
