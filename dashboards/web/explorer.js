const MOST_POINTS = 2500;
const TAP_SLACK = 8;
const REACH = { touch: 24, other: 14 };
const [OUTSIDE] = data.roles;
const explorer = { selected: Math.max(designs.design_id.indexOf(data.selected), 0), rows: [], tapped: null, revision: 1 };

function filteredRows() {
  const tests = $$("#filters fieldset").map((set) => {
    const allowed = new Set($$(":checked", set).map((box) => box.value));
    const column = settings[set.dataset.factor];
    return (row) => allowed.has(column[row]);
  });
  for (const { value, valueAsNumber: limit, dataset } of $$("#filters [data-measure]")) {
    const [column, { sign }] = [designs[dataset.measure], data.measures[dataset.measure]];
    if (value) tests.push((row) => sign * column[row] <= sign * limit);
  }
  return [...designs.role.keys()].filter((row) => designs.role[row] && tests.every((test) => test(row)));
}

/** Browsers draw only so many points quickly, so of points that overlap, one stays. */
function thinned(rows, x, y) {
  if (rows.length <= MOST_POINTS) return rows;
  const bins = (name, count) => {
    const scale = data.measures[name].axis.type === "log" ? Math.log : Number;
    const values = rows.map((row) => scale(designs[name][row]));
    const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
    return values.map((value) => Math.round((count * (value - low)) / (high - low || 1)));
  };
  const [across, up] = [bins(x, 100), bins(y, 60)];
  return [...new Map(rows.map((row, i) => [across[i] * 1000 + up[i], row])).values()];
}

/** The edge of what the feasible designs among `rows` reach, on these two axes. */
function staircase(rows, x, y) {
  const [across, up] = [x, y].map((name) => (row) => data.measures[name].sign * designs[name][row]);
  const sorted = rows.filter((row) => designs.role[row] !== OUTSIDE);
  sorted.sort((a, b) => across(a) - across(b) || up(a) - up(b));
  const steps = [];
  for (const row of sorted) if (!steps.length || up(row) < up(steps.at(-1))) steps.push(row);
  const line = { shape: "hv", color: data.colours[0], width: 1.2 };
  return { ...points(steps, x, y), mode: "lines", line, opacity: 0.55, hoverinfo: "skip", showlegend: false };
}

function points(rows, x, y) {
  return { type: "scatter", x: rows.map((row) => designs[x][row]), y: rows.map((row) => designs[y][row]) };
}

/** How to colour rows by a factor or a measure, and the traces that explain those colours. */
function colouring(by) {
  const choices = data.choices[by];
  if (!choices) return { paint: (rows) => ({ color: rows.map((row) => designs[by][row]), coloraxis: "coloraxis" }), keys: [] };
  const shade = (i) => `hsl(${260 - (215 * i) / (choices.length - 1)}, 65%, ${25 + (35 * i) / (choices.length - 1)}%)`;
  const colours = choices.length <= data.colours.length ? data.colours : choices.map((_, i) => shade(i));
  return {
    paint: (rows) => ({ color: rows.map((row) => colours[choices.indexOf(settings[by][row])]) }),
    keys: choices.map((name, i) => legendKey(plain(name), { symbol: "square", size: 10, color: colours[i] })),
  };
}

const legendKey = (name, marker) => ({ type: "scatter", mode: "markers", x: [null], y: [null], name, marker });

function hoverText(row) {
  const rest = Object.keys(settings).filter((name) => !data.shape.includes(name));
  return [`<b>${plain(arrayName(row))}</b>`, ...rest.map((name) => plain(`${name} ${settings[name][row]}`))].join("<br>");
}

function drawExplorer() {
  const [x, y, by] = ["#x", "#y", "#colour"].map((selector) => $(selector).value);
  const rows = (explorer.rows = filteredRows());
  const { paint, keys } = by ? colouring(by) : { keys: [] };
  const traces = [staircase(rows, x, y)];
  let drawn = 0;
  for (const style of data.pareto.figure.data) {
    const own = thinned(rows.filter((row) => designs.role[row] === style.name), x, y);
    if (!own.length) continue;
    drawn += own.length;
    const painted = paint && style.name !== OUTSIDE;
    const marker = painted ? { ...style.marker, ...paint(own) } : style.marker;
    traces.push({ ...style, ...points(own, x, y), customdata: own, text: own.map(hoverText), marker, showlegend: !painted });
    if (painted) traces.push(legendKey(style.name, { ...style.marker, color: "#c3c9d2" }));
  }
  const ring = { symbol: "circle-open", size: 25, color: "#1b2430", line: { width: 1.5 } };
  const selected = points(rows.includes(explorer.selected) ? [explorer.selected] : [], x, y);
  traces.push(...keys, { ...selected, mode: "markers", marker: ring, hoverinfo: "skip", showlegend: false });

  const all = designs.role.filter(Boolean).length;
  $("#shown").textContent =
    `${number(rows.length)} of the ${number(all)} designs that ran every kernel` +
    (drawn < rows.length ? `; of those that overlap, one is drawn. ` : ". ") +
    "The line follows the best of them on these axes. Click a point for its details; drag to zoom, double-click to return.";
  const base = data.pareto.figure.layout;
  const title = { text: data.measures[by]?.title, side: "right" };
  return draw($("#pareto .plot"), traces, {
    ...base,
    xaxis: data.measures[x].axis,
    yaxis: data.measures[y].axis,
    legend: { ...base.legend, itemclick: false, itemdoubleclick: false },
    coloraxis: { colorscale: "Cividis", colorbar: { title, thickness: 10, outlinewidth: 0 } },
    uirevision: explorer.revision,
  });
}

function select(row) {
  explorer.selected = row;
  showDesign(row);
  if ($("#pareto")) drawExplorer();
}

/** A zoom outlasts a selection or a change of colour, but not a change of what is plotted. */
function replot(event) {
  if (event?.target.id !== "colour") explorer.revision++;
  drawExplorer();
}

/** The designs at the point that is nearest to a tap, from the one on top down. */
function stackAt(plot, event) {
  const { xaxis, yaxis } = plot._fullLayout;
  const box = plot.getBoundingClientRect();
  const tap = { x: event.clientX - box.x - xaxis._offset, y: event.clientY - box.y - yaxis._offset };
  const [across, up] = [designs[$("#x").value], designs[$("#y").value]];
  const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
  const near = explorer.rows
    .map((row) => ({ row, x: xaxis.d2p(across[row]), y: yaxis.d2p(up[row]), layer: data.roles.indexOf(designs.role[row]) }))
    .filter((point) => apart(point, tap) <= (REACH[event.pointerType] ?? REACH.other))
    .sort((a, b) => apart(a, tap) - apart(b, tap));
  const covers = (point) => apart(point, near[0]) <= data.pareto.figure.data[point.layer].marker.size / 2;
  return near.filter(covers).sort((a, b) => b.layer - a.layer).map((point) => point.row);
}

/** Plotly's own click comes twice for a finger, and may name a hidden point. A second tap moves down the stack. */
function followTaps(plot) {
  let down = null;
  plot.addEventListener("pointerdown", (event) => (down = event.button ? null : event));
  addEventListener("pointerup", (event) => {
    const isTap = down && Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) < TAP_SLACK;
    down = null;
    const stack = isTap ? stackAt(plot, event) : [];
    if (!stack.length) return;
    const next = stack.includes(explorer.tapped) ? stack.indexOf(explorer.selected) + 1 : 0;
    explorer.tapped = stack[0];
    select(stack[next % stack.length]);
  });
  addEventListener("pointercancel", () => (down = null));
}

function paretoDownload() {
  const name = `${data.pareto.name}-${$("#y").value}-by-${$("#x").value}`;
  const all = designs.role.filter(Boolean).length;
  const captioned = structuredClone(data.pareto.captioned);
  const isFiltered = explorer.rows.length < all;
  if (isFiltered) captioned.title.subtitle.text += `, filtered to ${number(explorer.rows.length)} of ${number(all)} designs`;
  return { name: isFiltered ? `${name}-filtered` : name, captioned, csv: () => csv(designs, explorer.rows) };
}

async function startExplorer() {
  showDesign(explorer.selected);
  for (const button of $$("[data-design]")) {
    button.onclick = () => {
      select(designs.design_id.indexOf(button.dataset.design));
      $("#design").scrollIntoView({ behavior: "smooth" });
    };
  }
  if (!$("#pareto")) return; // no design ran every kernel
  $("#x").value = data.pareto.x;
  $("#y").value = data.pareto.y;
  $("#pareto").addEventListener("input", replot);
  $("#filters form").onsubmit = (event) => event.preventDefault();
  $("#filters form").onreset = () => setTimeout(replot);
  offerDownloads($("#pareto"), paretoDownload);
  followTaps(await drawExplorer());
}
