const STEP_MILLISECONDS = 900;
const [LONG_NAME, LONG_OPERANDS] = [10, 14];
const view = { phase: null, slot: 0, selected: null, matches: [], timer: null };
const byId = (id) => document.getElementById(id);
const label = (index) => `${view.phase.ops[index].name} #${index}`;
const numberIn = (id) => Number(id.split("-")[1]);

function fullLabel(index) {
  const { variant, operands } = view.phase.ops[index];
  return [label(index), variant, operands && `(${operands})`].filter(Boolean).join(" ");
}

function unmark(...names) {
  for (const name of names) for (const each of $$(`main :is(svg, ol, table) .${name}`)) each.classList.remove(name);
}

/** The three lines of text on a tile. */
function tileText(work) {
  if (!work) return ["", "", ""];
  const op = view.phase.ops[work.op];
  if (work.state === "moves" || work.state === "holds") return [work.state, `#${work.op}`, ""];
  const when = op.cycles > 1 ? `cycle ${work.cycle + 1} of ${op.cycles}` : `cycle ${op.time}`;
  return [op.name, op.brief, `#${work.op}, ${when}`];
}

function showSlot(slot) {
  const { slots, critical } = view.phase;
  const ii = slots.length;
  view.slot = $("#slot").value = (slot + ii) % ii;
  $("#slot-name").value = `slot ${view.slot} of 0–${ii - 1}`;
  const { tiles, values } = slots[view.slot];
  unmark("busy");
  for (const id of Object.keys(values)) byId(id).classList.add("busy");
  for (const tile of $$(".tile")) {
    const work = tiles[tile.id];
    const [name, operands, when] = tileText(work);
    const runs = ["starts", "continues"].includes(work?.state) ? work.op : undefined;
    for (const [part, text] of Object.entries({ name, operands, when })) $(`.${part}`, tile).textContent = text;
    $(".name", tile).classList.toggle("long", name.length >= LONG_NAME);
    $(".operands", tile).classList.toggle("long", operands.length >= LONG_OPERANDS);
    tile.dataset.state = work?.state ?? "idle";
    tile.tabIndex = work ? 0 : -1;
    tile.classList.toggle("critical", critical.includes(runs));
    tile.classList.toggle("selected", runs === view.selected);
  }
  $$(".row").forEach((row, cycle) => row.classList.toggle("now", ii > 1 && cycle % ii === view.slot));
}

function opButton(index, text = label(index)) {
  return element("button", { className: "link", onclick: () => select(index) }, text);
}

function routeRow(position, direction) {
  const edge = view.phase.edges[position];
  const waves = edge.distance ? `; ${edge.distance} wave${edge.distance > 1 ? "s" : ""} later` : "";
  const route = element("button", { className: "link route", onclick: () => chooseRoute(position) }, edge.route + waves);
  const cells = direction === "input" ? [`operand ${edge.slot + 1} from`, opButton(edge.source)] : ["to", opButton(edge.target)];
  const properties = { id: `route-${position}`, className: direction };
  return element("tr", properties, ...[...cells, route].map((cell) => element("td", {}, cell)));
}

const partsOf = (position) => [`edge-${position}`, ...view.phase.edges[position].resources];
const routesOf = (index, end) => [...view.phase.edges.keys()].filter((at) => view.phase.edges[at][end] === index);

/** Makes one of the selection's routes stand out from the others. */
function chooseRoute(position) {
  unmark("chosen");
  for (const id of [`route-${position}`, ...partsOf(position)]) byId(id).classList.add("chosen");
}

function clearSelection() {
  view.selected = null;
  unmark("selected", "input", "output", "chosen");
  $("main").classList.remove("selecting");
  const hint = "Choose an operation in the array, the graph or the source to see its place and its routes. Escape clears it.";
  $("#selection").replaceChildren(element("h3", {}, "Selection"), element("p", { className: "note" }, hint));
}

function select(index) {
  const op = view.phase.ops[index];
  clearSelection();
  view.selected = index;
  const rows = [];
  for (const [direction, end] of [["input", "target"], ["output", "source"]]) {
    for (const position of routesOf(index, end)) {
      for (const id of partsOf(position)) byId(id).classList.add(direction);
      rows.push(routeRow(position, direction));
    }
  }
  for (const each of [byId(`op-${index}`), byId(op.tile), byId(`line-${op.line}`)].filter(Boolean)) {
    each.classList.add("selected");
    reveal(each);
  }
  const facts = [
    `Tile ${op.place}, cycle ${op.time} (slot ${op.time % view.phase.slots.length}).`,
    op.cycles > 1 ? `Takes ${op.cycles} cycles.` : "",
    op.line ? `Source line ${op.line}.` : "From no line of this source.",
    op.buffers.length ? `Buffer ${op.buffers.join(", ")}.` : "",
    op.expression ? `A custom unit: ${op.expression}.` : "",
    view.phase.critical.includes(index) ? "On the recurrence that sets the II." : "",
  ];
  $("main").classList.add("selecting");
  $("#selection").replaceChildren(
    element("h3", {}, fullLabel(index)),
    element("p", {}, facts.join(" ")),
    element("table", {}, element("tbody", {}, ...rows)),
  );
  play(false);
  showSlot(op.time);
}

/** Each word must be the operation's id, its line as `line:N`, or a part of its name or of a buffer's. */
function matching(query) {
  const fits = (op, index, word) => {
    if (/^#?\d+$/.test(word)) return index === Number(word.replace("#", ""));
    if (word.startsWith("line:")) return word === `line:${op.line}`;
    if (buffers.has(word)) return op.buffers.some((name) => name.toLowerCase() === word) || op.name === word;
    return [op.name, op.variant, ...op.buffers].some((name) => name.toLowerCase().includes(word));
  };
  const { ops } = view.phase;
  const buffers = new Set(ops.flatMap((op) => op.buffers.map((name) => name.toLowerCase())));
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return words.length ? [...ops.keys()].filter((index) => words.every((word) => fits(ops[index], index, word))) : [];
}

function search(query) {
  $("#search").value = query;
  view.matches = matching(query);
  unmark("match");
  for (const index of view.matches) byId(`op-${index}`).classList.add("match");
  const found = `${view.matches.length} of ${view.phase.ops.length} operations`;
  $("#found").value = query.trim() ? found : "";
  $("#matches").replaceChildren(...view.matches.map((index) => element("li", {}, opButton(index, fullLabel(index)))));
}

function selectNextMatch() {
  const { matches, selected } = view;
  if (matches.length) select(matches[(matches.indexOf(selected) + 1) % matches.length]);
}

/** A click, Enter or Space on something in a picture or in the source. */
function activate(target) {
  const { id, classList } = target.closest("[id]");
  const { tiles, values } = view.phase.slots[view.slot];
  if (classList.contains("input") || classList.contains("output")) {
    const own = [...routesOf(view.selected, "target"), ...routesOf(view.selected, "source")];
    const position = own.find((at) => partsOf(at).includes(id));
    chooseRoute(position);
    reveal(byId(`route-${position}`));
  } else if (classList.contains("mapped")) {
    search(`line:${numberIn(id)}`);
    selectNextMatch();
  } else {
    const index = classList.contains("op") ? numberIn(id) : (tiles[id]?.op ?? values[id]);
    if (index !== undefined) select(index);
  }
}

function play(playing) {
  clearInterval(view.timer);
  view.timer = playing ? setInterval(() => showSlot(view.slot + 1), STEP_MILLISECONDS) : null;
  $("#play").textContent = playing ? "Pause" : "Play";
}

function step(by) {
  play(false);
  showSlot(view.slot + by);
}

function showPhase(position) {
  const phase = (view.phase = data.phases[position]);
  const fact = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  $("#phase").selectedIndex = position;
  $("#phase-facts").replaceChildren(...phase.facts.map(fact));
  $("#limit").textContent = phase.limit;
  $("#slot").max = phase.slots.length - 1;
  $("#play").disabled = phase.slots.length === 1;
  for (const line of $$("#source .mapped")) for (const name of ["class", "tabindex", "role"]) line.removeAttribute(name);
  for (const line of phase.ops.map((op) => byId(`line-${op.line}`)).filter(Boolean)) {
    Object.assign(line, { className: "mapped", tabIndex: 0, role: "button" });
  }
  drawGraph(phase);
  clearSelection();
  search($("#search").value);
  play(false);
  showSlot(0);
  fitGraph();
  $$("#source .mapped").slice(0, 1).forEach(reveal);
}

$("#previous").onclick = () => step(-1);
$("#next").onclick = () => step(1);
$("#play").onclick = () => play(!view.timer);
$("#slot").oninput = (event) => step(event.target.valueAsNumber - view.slot);
$("#phase").onchange = (event) => showPhase(event.target.selectedIndex);
$("#search").oninput = (event) => search(event.target.value);
$("#search").addEventListener("keydown", (event) => event.key === "Enter" && selectNextMatch());
addEventListener("keydown", (event) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (by && !event.target.matches("input, select") && !event.altKey) step(by);
  if (event.key !== "Escape") return;
  clearSelection();
  search("");
  showSlot(view.slot);
});
for (const area of $$(".pane svg, #source ol")) {
  area.onclick = (event) => activate(event.target);
  area.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    activate(event.target);
  };
}

const fitGraph = startPane($("#graph"), { least: 0.9, most: 1, fitsHeight: false });
const fitArray = startPane($("#array"), { least: 0.72, most: 1.3, fitsHeight: true });
showPhase(data.first);
fitArray();
