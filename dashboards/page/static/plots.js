// Plots. No name is ever passed to the library, which would read it as markup.

const library = new Promise((ready) => {
  if (window.Plotly) ready();
  else document.getElementById("library").addEventListener("load", ready);
});
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const plotBox = (size, ariaLabel) => having(element(`.plot.${size}`), { role: "img", ariaLabel });
const TICK_FORMATS = [
  [59999, "%H:%M:%S"],
  [216e5 - 1, "%H:%M"],
  [864e5 - 1, "%a %H:%M"],
  [2e9, "%e %b"],
  [null, "%b %Y"],
].map(([longestStep, value]) => ({ dtickrange: [null, longestStep], value }));
const touch = matchMedia("(pointer: coarse)");

// The library knows no time zones, so it is given the local clock's reading.
function clock(time) {
  return 1000 * time - 60000 * new Date(1000 * time).getTimezoneOffset();
}

async function draw(box, traces, { xaxis, yaxis, ...layout }, still = false) {
  await library;
  if (!box.isConnected || box.matches(":active")) return;
  const axis = { gridcolor: colour("grid"), zeroline: false, automargin: true, fixedrange: true, ticklabelstandoff: 5 };
  const font = { family: getComputedStyle(box).fontFamily, size: 11, color: colour("muted") };
  const whole = {
    font,
    margin: { l: 4, r: 4, t: 16, b: 4 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: false,
    dragmode: touch.matches ? false : "zoom", // a finger must be able to scroll past
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("line"), font: { ...font, size: 12, color: colour("text") } },
    xaxis: { ...axis, showgrid: false, ...xaxis },
    yaxis: { ...axis, nticks: still ? 4 : 6, exponentformat: "SI", minexponent: 6, separatethousands: true, ...yaxis },
    ...layout,
  };
  await Plotly.react(box, traces, whole, { displayModeBar: false, responsive: true, showTips: false, staticPlot: still, doubleClick: "autosize" });
}

function level(y, tone) {
  return { type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, line: { color: colour(tone), width: 1, dash: "4px,3px" } };
}

const line = (x, y, style, more) => ({ x, y, mode: "lines", hoverinfo: "skip", line: { color: colour("accent"), width: 1.5, ...style }, ...more });

function band(x, low, high, tone) {
  return [line(x, low, { width: 0 }), line(x, high, { width: 0 }, { fill: "tonexty", fillcolor: colour(tone) })];
}

// Each past forecast is known at its reading. Before that it is drawn as a random walk would widen.
function pastBand({ times, values, forecasts: [lows, , highs] }) {
  const x = [], low = [], high = [];
  const usual = (times.at(-1) - times[0]) / 120;
  for (let row = 1; row < times.length; row++) {
    const gap = times[row] - times[row - 1], last = values[row - 1];
    const shares = gap > usual ? [0, 0.02, 0.08, 0.2, 0.4, 0.7, 1] : [1];
    for (const share of shares) {
      x.push(clock(times[row - 1] + share * gap));
      low.push(last + Math.sqrt(share) * ((lows[row] ?? last) - last));
      high.push(last + Math.sqrt(share) * ((highs[row] ?? last) - last));
    }
  }
  return band(x, low, high, "band");
}

function dots(trace, y, hover) {
  const size = y.length > 300 ? 2.5 : y.length > 100 ? 3.5 : 5;
  return { x: trace.times.map(clock), y, mode: "markers", marker: { size, color: colour("dot") }, text: hover, hovertemplate: "%{x|%e %b %H:%M:%S}  %{text}<extra></extra>" };
}

function numberTraces(trace) {
  const silence = trace.silence.map(clock), [low, median, high] = trace.beliefs;
  const hover = trace.values.map((value, row) => {
    const [lowest, , highest] = trace.forecasts.map((column) => column[row]);
    return figure(value) + (lowest == null ? "" : `, forecast ${interval(lowest, highest)}`);
  });
  const believed = { hoverinfo: "text", text: low.map((each, row) => `belief ${interval(each, high[row])}`) };
  return [...pastBand(trace), ...band(silence, low, high, "belief"), line(silence, median, { dash: "3px,3px" }, believed), dots(trace, trace.values, hover)];
}

function onOffTraces(trace) {
  const believed = { hoverinfo: "text", text: trace.means.map((mean) => `P(on) ${percent(mean)}`) };
  return [
    line(trace.times.map(clock), trace.values, { shape: "hv", width: 1 }, { fill: "tozeroy", fillcolor: colour("band") }),
    line(trace.silence.map(clock), trace.means, { dash: "3px,3px" }, { fill: "tozeroy", fillcolor: colour("belief"), ...believed }),
    dots(trace, trace.values, trace.values.map((value) => reading(value, true))),
  ];
}

function roleTraces(trace) {
  const believed = { hoverinfo: "text", text: trace.z.map((z) => `z ${signed(z)}`) };
  return [
    line(trace.ticks.map(clock), trace.z, {}, { fill: "tozeroy", fillcolor: colour("band"), ...believed }),
    dots(trace, trace.votes.map((vote) => 1.1 * vote), trace.votes.map((vote) => (vote > 0 ? "for" : "against"))),
  ];
}

// The last `count` readings, and a silence that looks as far ahead in proportion.
function recentPart(detail, count) {
  const { trace, time } = detail;
  const from = trace.times[Math.max(trace.times.length - count, 0)];
  const heard = trace.times.at(-1), now = Math.max(time, heard);
  // A silence is cut short where it would squeeze the readings out of sight.
  const furthest = heard > from && trace.times.length >= 10 ? heard + 3 * (heard - from) : Infinity;
  const until = Math.min(now + Math.max(0.12 * (now - from), 1), furthest, (trace.silence ?? trace.ticks).at(-1));
  const cut = (times, columns) => {
    const first = times.findIndex((each) => each >= from), last = times.findIndex((each) => each >= until);
    const part = (column) => (Array.isArray(column[0]) ? column.map(part) : column.slice(first, last < 0 ? undefined : last + 1));
    return Object.fromEntries(columns.map((name) => [name, part(trace[name])]));
  };
  const parts = detail.role
    ? [cut(trace.times, ["times", "votes"]), cut(trace.ticks, ["ticks", "z"])]
    : [cut(trace.times, ["times", "values", "forecasts"]), cut(trace.silence, ["silence", "beliefs", "means"])];
  return [having(...parts), from - 0.01 * (until - from), until];
}

async function drawBelief(box, detail, count, still = false) {
  await library; // by when the box has its final width
  const [trace, from, until] = recentPart(detail, count);
  const marks = [[detail.time, "now", "muted"]];
  for (const { alert } of detail.alerts) {
    const raised = detail.raised.find((each) => each.alert === alert);
    if (raised?.time >= from) marks.push([raised.time, "raised", toneOf(alert)]);
  }
  const yaxis = detail.role
    ? { range: [-1.2, 1.2], tickvals: [-1, 0, 1], ticktext: ["−1", "0", "+1"] }
    : detail.on_off && { range: [-0.08, 1.08], tickvals: [0, 0.5, 1], ticktext: ["OFF", "50%", "ON"] };
  const inSight = marks.filter(([time]) => time <= until);
  const upright = ([time, , tone]) => ({ type: "line", yref: "paper", y0: 0, y1: 1, x0: clock(time), x1: clock(time), line: { color: colour(tone), width: 1 }, opacity: 0.6 });
  const label = ([time, text, tone]) => ({ x: clock(time), y: 1, yref: "paper", xanchor: text === "now" ? "left" : "right", yanchor: "bottom", borderpad: 0, text, showarrow: false, font: { color: colour(tone) } });
  const traces = (detail.role ? roleTraces : detail.on_off ? onOffTraces : numberTraces)(trace);
  const zoomed = box.layout?.xaxis.uirevision === count && box.dataset.zoomed;
  const xaxis = { type: "date", range: zoomed ? box.layout.xaxis.range : [from, until].map(clock), uirevision: count, fixedrange: still, nticks: Math.round(box.clientWidth / 110) + 1, tickangle: 0, tickformatstops: TICK_FORMATS };
  const shapes = [...inSight.map(upright), ...(detail.limits ?? []).map((limit) => level(limit, "bad"))];
  const first = !box.on;
  if (!zoomed) delete box.dataset.zoomed;
  return draw(box, traces, { xaxis, yaxis, shapes, annotations: inSight.map(label), hovermode: "closest" }, still).then(() => {
    // An update must not undo the reader's zoom.
    if (first) box.on?.("plotly_relayout", (change) => (box.dataset.zoomed = "xaxis.range[0]" in change ? "yes" : ""));
  });
}

function drawShares(box, x, y, text, promised, top, opacity = 1) {
  const bars = { type: "bar", x, y, hovertext: text, hoverinfo: "text", marker: { color: colour("bar"), cornerradius: 3, opacity } };
  const xaxis = { type: "category", tickangle: 0 };
  return draw(box, [bars], { xaxis, yaxis: { tickformat: ".0%", range: [0, top] }, bargap: 0.18, shapes: [level(promised, "text")] });
}

// The PIT histogram and coverage by gap, for one feed or for all.
function calibrationCards() {
  const pit = plotBox("small", "PIT histogram"), gaps = plotBox("small", "Coverage by gap");
  const ages = element(""), ahead = card("Further ahead", "The outlook, scored when its time came, against persistence at the same age.", ages);
  const root = element(
    ".pair",
    card("Where readings fall in their forecast", "The PIT histogram, by tenth. Flat is right; tall ends mean too sure.", pit),
    card("Coverage by gap", "How often the 90% interval held, by the silence before. Pale bars rest on few readings.", gaps),
    ahead,
  );
  function update({ scored, uncertainty, by_age }) {
    root.hidden = !scored;
    if (!scored) return;
    const aged = Object.entries(by_age).map(([age, its]) => [AGES[age], standing(its.loss_ratio), percent(its.coverage), number(its.scored)]);
    ahead.hidden = !aged.length;
    fill(ages, table([["Ahead", ""], ["Loss", ""], ["90% interval held", "number"], ["Scored", "number"]], aged));
    const shares = uncertainty.pit, bins = Object.entries(uncertainty.coverage_by_gap);
    drawShares(pit, shares.map((_, tenth) => `${tenth + 1}`), shares, shares.map((share) => `${fixed(100 * share, 1)}% of readings`), 0.1, 1.05 * Math.max(0.2, ...shares));
    const names = bins.map(([gap]) => (gap === "longer" ? gap : `≤${gap}`));
    const hover = bins.map(([, bin]) => `${percent(bin.coverage)} of ${counted(bin.scored, "reading")}`);
    drawShares(gaps, names, bins.map(([, bin]) => bin.coverage), hover, 0.9, 1.02, bins.map(([, bin]) => (bin.scored < 20 ? 0.35 : 1)));
  }
  return { root, update };
}
