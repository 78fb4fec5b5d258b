// A feed's or a role's plot: its readings, the belief through its silence, and the way to its limit.

const SPANS = [60, 250, 1024]; // readings
const FURTHEST = 3; // times the span of the readings; a plot that looked further would squeeze them out of sight
const hoverText = (time, text) => `${dated(time, DATE, yearUnlessThis(time), CLOCK, SECONDS)}  ${text}`;
const hovering = (times, text) => ({ hoverinfo: "text", hovertext: times.map((time, row) => hoverText(time, text(row))) });

// Each past forecast is known at its reading. Before that it is drawn as a random walk would widen.
function pastBand({ times, values, forecasts: [lows, medians, highs] }, [bottom, top]) {
  const x = [], low = [], high = [];
  const usual = (times.at(-1) - times[0]) / Math.min(120, times.length / 2); // a longer gap gets a shape of its own
  for (let row = 1; row < times.length; row++) {
    const gap = times[row] - times[row - 1], last = values[row - 1];
    if (lows[row] == null) continue;
    for (const share of gap > usual && last >= bottom && last <= top ? [0, 0.02, 0.08, 0.2, 0.4, 0.7, 1] : [1]) {
      x.push(times[row - 1] + share * gap);
      const middle = last + share * (medians[row] - last);
      low.push(middle + Math.sqrt(share) * (lows[row] - medians[row]));
      high.push(middle + Math.sqrt(share) * (highs[row] - medians[row]));
    }
  }
  return band(x, low, high, "band");
}

function dots(times, y, text, marker) {
  const size = y.length > 300 ? 2.5 : y.length > 100 ? 3.5 : 5;
  return { x: times, y, mode: "markers", marker: { size, color: colour("dot"), ...marker }, ...hovering(times, text) };
}

function numberTraces(trace, range) {
  const { times, values, silence, beliefs: [low, median, high], forecasts: [lowest, , highest] } = trace;
  const read = (row) => figure(values[row]) + (lowest[row] == null ? "" : `, forecast ${interval(lowest[row], highest[row])}`);
  const believed = hovering(silence, (row) => `belief ${figure(median[row], high[row] - low[row])} (${interval(low[row], high[row])})`);
  const off = [...values.keys()].filter((row) => values[row] < range[0] || values[row] > range[1]), over = off.map((row) => values[row] > range[1]);
  const edges = over.map((up) => range[0] + (up ? 0.97 : 0.03) * (range[1] - range[0]));
  const arrows = { size: 9, color: colour("warn"), symbol: over.map((up) => (up ? "triangle-up" : "triangle-down")) };
  return [
    ...pastBand(trace, range),
    ...band(silence, low, high, "belief"),
    line(silence, median, { dash: "3px,3px" }, believed),
    { ...dots(times, values, read), name: "readings" },
    { ...dots(off.map((row) => times[row]), edges, (place) => `${figure(values[off[place]])}, off the scale`, arrows), name: "off the scale" },
  ];
}

function onOffTraces({ times, values, silence, means }) {
  return [
    line(times, values, { shape: "hv", width: 1 }, { fill: "tozeroy", fillcolor: colour("band") }),
    line(silence, means, { dash: "3px,3px" }, { fill: "tozeroy", fillcolor: colour("belief"), ...hovering(silence, (row) => `${percent(means[row])} on`) }),
    { ...dots(times, values, (row) => reading(values[row], true)), name: "readings" },
  ];
}

function roleTraces({ times, votes, ticks, z }) {
  return [
    line(ticks, z, {}, { fill: "tozeroy", fillcolor: colour("band"), ...hovering(ticks, (row) => `z ${signed(z[row])}`) }),
    { ...dots(times, votes.map((vote) => 1.1 * vote), (row) => (votes[row] > 0 ? "for" : "against")), name: "readings" },
  ];
}

// When each level on the way to the limit is reached, if nobody tops up. A time of null is never.
function runwayTraces({ levels, times }, start, value, never) {
  const y = [value, ...levels], [soonest, median, latest] = times.map((column) => [start, ...column.map((time) => Math.min(time ?? never, never))]);
  return [
    line([...soonest, ...latest.toReversed()], [...y, ...y.toReversed()], { width: 0 }, { fill: "toself", fillcolor: colour("runway") }),
    line(median, y, { color: colour("warn"), dash: "3px,3px" }, { name: "runway", ...hovering(median, (row) => `about ${figure(y[row], Math.abs(y.at(-1) - value) / 3)}, if nobody tops up`) }),
  ];
}

const dueAtLimit = ({ runway }) => runway?.times.map((column) => column.at(-1) ?? Infinity) ?? [];

// How many readings show a silence, an alert or the way to a limit in proportion.
function fittingCount(detail, least) {
  const { trace: { times }, time } = detail, heard = times.at(-1), [, due = time] = dueAtLimit(detail);
  const ahead = due - heard <= FURTHEST * (heard - times[0]) ? (due - heard) / 2 : 0;
  const back = Math.max(1.5 * (time - heard), ahead);
  return Math.max(least, times.filter((each) => each >= heard - back).length);
}

// The last `count` readings, and what follows them.
function recentPart(detail, count) {
  const { trace, time } = detail;
  const from = trace.times[Math.max(trace.times.length - count, 0)];
  const heard = trace.times.at(-1), now = Math.max(time, heard), [, due, latest] = dueAtLimit(detail);
  const furthest = heard > from && trace.times.length >= 10 ? heard + FURTHEST * (heard - from) : Infinity;
  const running = hasTimeLeft(detail.feed?.drain) && due < Math.min(furthest, now + FURTHEST * (now - from));
  const believed = running ? now : Math.min(now + Math.max(0.12 * (now - from), 1), furthest, (trace.silence ?? trace.ticks).at(-1) ?? Infinity);
  const until = running ? Math.min(latest, 2 * due - now) + 0.04 * (due - from) : believed;
  const cut = (times, columns) => {
    const first = times.findIndex((each) => each >= from), last = times.findIndex((each) => each >= believed);
    const part = (column) => (Array.isArray(column[0]) ? column.map(part) : column.slice(first, last < 0 ? undefined : last + 1));
    return Object.fromEntries(columns.map((name) => [name, part(trace[name])]));
  };
  const parts = detail.role
    ? [cut(trace.times, ["times", "votes"]), cut(trace.ticks, ["ticks", "z"])]
    : [cut(trace.times, ["times", "values", "forecasts"]), cut(trace.silence, ["silence", "beliefs", "means"])];
  return { trace: having(...parts), whole: [from - 0.01 * (until - from), until], heard, now, running };
}

// It follows what is in sight, so a zoom rescales it. A far limit or a lone glitch is left off.
function valueRange(detail, { trace, now, running }, [from, until]) {
  const inSight = (times, column) => column.filter((_, row) => times[row] >= from && times[row] <= until);
  const values = inSight(trace.times, trace.values), beliefs = trace.beliefs.map((column) => inSight(trace.silence, column));
  // A leap that has been confirmed, or has raised an alert, is no glitch.
  const [before, last] = trace.values.slice(-2), stayed = Math.abs(last - before) < Math.abs(last - trace.values.at(-3)) / 2;
  const latest = trace.times.at(-1) <= until && (stayed || detail.alerts.length) ? values.slice(-1) : [];
  let range = values.length ? extent([...usualExtent(values), ...latest]) : extent([...beliefs.flat(), trace.values.at(-1)]);
  const forecasts = trace.forecasts.flatMap((column) => inSight(trace.times, column));
  range = extent([...stretched(range, forecasts, 0.3), ...stretched(range, beliefs.flat(), 1.5)]);
  if (running && until > now) range = extent([...range, trace.values.at(-1), detail.runway.levels.at(-1)]);
  return padded(range[0] < range[1] ? stretched(range, detail.limits, 1) : range);
}

const caption = (text, tone, place) => ({ text, showarrow: false, borderpad: 1, font: { color: colour(tone) }, ...place });

// Upright lines for now and for when the alerts were raised, and a shade for a long silence.
function timeMarks(detail, { heard, now }, [from, until], width) {
  const pixels = (seconds) => (width * seconds) / (until - from);
  const raised = detail.raised.filter((each) => each.active && each.began >= from && each.alert !== "stale").sort((one, other) => one.began - other.began)[0];
  const marks = [[now, "now", "muted", "left"], raised && [raised.began, "raised", toneOf(raised.alert), pixels(raised.began - from) < 40 ? "left" : "right"]];
  const inSight = marks.filter((mark) => mark && mark[0] >= from && mark[0] <= until);
  const shapes = inSight.map(([time, , tone]) => ({ type: "line", yref: "paper", y0: 0, y1: 1, x0: time, x1: time, line: { color: colour(tone), width: 1 }, opacity: 0.6 }));
  const annotations = inSight.map(([x, text, tone, xanchor]) => caption(text, tone, { x, xanchor, y: 1, yref: "paper", yanchor: "bottom" }));
  const [x0, x1] = [Math.max(heard, from), Math.min(now, until)];
  const room = pixels(x1 - x0);
  if (room > 36) {
    shapes.push({ type: "rect", layer: "below", yref: "paper", y0: 0, y1: 1, x0, x1, line: { width: 0 }, fillcolor: colour("silence") });
    const edge = detail.on_off && detail.trace.means.at(-1) < 0.5 ? { y: 1, yanchor: "top" } : { y: 0, yanchor: "bottom" }; // clear of the line
    annotations.push(caption(room < 70 ? "silent" : `silent for ${spoken(now - heard)}${now > until ? " →" : ""}`, "muted", { x: (x0 + x1) / 2, yref: "paper", ...edge }));
  }
  return { shapes, annotations };
}

// A limit that is off the scale is named at the edge that it lies beyond.
function limitMarks(detail, { running }, [bottom, top], still) {
  const reached = running ? [detail.runway.levels.at(-1)] : [], shapes = [], annotations = [];
  for (const limit of new Set([...detail.limits, ...reached])) {
    const left = { x: 0, xref: "paper", xanchor: "left" }, text = detail.limits.includes(limit) ? `limit ${figure(limit)}` : "empty";
    if (limit < bottom) annotations.push(caption(`↓ ${text}`, "bad", { ...left, y: 0, yref: "paper", yanchor: "bottom" }));
    else if (limit > top) annotations.push(caption(`↑ ${text}`, "bad", { ...left, y: 1, yref: "paper", yanchor: "top" }));
    else {
      shapes.push(level(limit, "bad"));
      annotations.push(caption(text, "bad", { ...left, y: limit, yanchor: "bottom" }));
    }
  }
  if (running && !still) annotations.push(caption(runsOut(detail.feed.drain), "warn", { font: { color: colour("warn"), size: 13, weight: 600 }, x: 1, xref: "paper", xanchor: "right", y: 1, yref: "paper", yanchor: "top", bgcolor: colour("card") }));
  return { shapes, annotations };
}

async function drawBelief(box, detail, count, still = false) {
  await library; // by when the box has its final width
  const part = recentPart(detail, count), { trace } = part, span = box.zoom ?? part.whole;
  let { shapes, annotations } = timeMarks(detail, part, span, box.clientWidth), traces, yaxis;
  if (detail.role) [traces, yaxis] = [roleTraces(trace), { range: [-1.2, 1.2], tickvals: [-1, 0, 1], ticktext: ["−1", "0", "+1"] }];
  else if (detail.on_off) [traces, yaxis] = [onOffTraces(trace), { range: [-0.08, 1.08], tickvals: [0, 0.5, 1], ticktext: ["OFF", "50%", "ON"] }];
  else {
    const range = valueRange(detail, part, span), limits = limitMarks(detail, part, range, still);
    const runway = part.running ? runwayTraces(detail.runway, part.now, trace.values.at(-1), 9 * part.whole[1] - 8 * part.now) : [];
    [traces, yaxis] = [[...numberTraces(trace, range), ...runway], { range }];
    [shapes, annotations] = [[...shapes, ...limits.shapes], [...annotations, ...limits.annotations]];
  }
  const xaxis = { ...timeAxis(...span, box.clientWidth), fixedrange: still };
  await draw(box, traces, { xaxis, yaxis, shapes, annotations, hovermode: "closest" }, still, () => drawBelief(box, detail, count, still));
  if (!still && box.on && !box.listening) listenForZoom(box);
}

// The zoom is kept here, so that an update does not undo it, and the axes follow it.
function listenForZoom(box) {
  const zoom = (span) => setTimeout(() => having(box, { zoom: span }).redraw());
  box.listening = true;
  box.on("plotly_relayout", (change) => "xaxis.range[0]" in change && zoom([change["xaxis.range[0]"], change["xaxis.range[1]"]]));
  box.on("plotly_doubleclick", () => zoom(null));
}
