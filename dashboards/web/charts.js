const PLOT_CONFIG = { responsive: true, displayModeBar: false, showSendToCloud: false, showTips: false };
const SMALL = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4, roundingMode: "halfEven" });
const LARGE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0, roundingMode: "halfEven" });

function number(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return value ?? "–";
  return (Math.abs(value) >= 1000 ? LARGE : SMALL).format(value);
}

/** Plotly reads tags in text. */
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** A packed table as an array for each column. */
function columns(table) {
  const expand = ({ distinct, codes }) => codes.map((code) => distinct[code] ?? null);
  return Object.fromEntries(Object.entries(table).map(([name, column]) => [name, expand(column)]));
}

/** A spreadsheet would run text that looks like a formula, so that gets a leading apostrophe. */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const inert = value.replace(/^[=+\-@\t\r]/, "'$&");
  return /[",\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

function csv(table, rows = [...Object.values(table)[0].keys()]) {
  const lines = [Object.keys(table), ...rows.map((row) => Object.values(table).map((column) => column[row]))];
  return lines.map((line) => line.map(csvCell).join(",") + "\n").join("");
}

function save(text, type, download) {
  element("a", { href: URL.createObjectURL(new Blob([text], { type })), download }).click();
}

/** `shown` gives the files' name, the changes to the layout that add a title, and the CSV. */
function offerDownloads(figure, shown) {
  const plot = $(".plot", figure);
  $("[data-download=csv]", figure).onclick = () => save(shown().csv(), "text/csv", `${shown().name}.csv`);
  $("[data-download=svg]", figure).onclick = async () => {
    const { name, captioned } = shown();
    const titled = structuredClone({ data: plot.data, layout: { ...plot.layout, ...captioned } });
    const size = { width: Math.max(plot.clientWidth, 640), height: captioned.height };
    save(await Plotly.toImage(titled, { format: "svg", imageDataOnly: true, ...size }), "image/svg+xml", `${name}.svg`);
  };
}

function draw(plot, traces, layout) {
  plot.style.height = `${layout.height}px`;
  // A finger on a plot should scroll the page, not zoom.
  const dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom";
  return Plotly.react(plot, traces, { ...structuredClone(layout), dragmode }, PLOT_CONFIG);
}

async function startCharts() {
  $("#failed-csv")?.addEventListener("click", () => save(csv(columns(data.failed.table)), "text/csv", `${data.failed.name}.csv`));
  for (const figure of $$("[data-chart]")) {
    const name = figure.dataset.chart;
    const chooser = $(".chooser", figure) ?? $(":scope > .bar .chooser", figure.closest("section"));
    const view = () => data.charts[name][chooser?.selectedIndex ?? 0];
    const show = () => draw($(".plot", figure), view().figure.data, view().figure.layout);
    chooser?.addEventListener("change", show);
    offerDownloads(figure, () => ({ ...view(), csv: () => csv(columns(view().table)) }));
    await new Promise((resume) => setTimeout(resume)); // the page stays responsive between plots
    await show();
  }
}
