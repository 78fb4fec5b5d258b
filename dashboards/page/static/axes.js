// The axes of a plot through time. The library knows no zones, so it is given seconds and our ticks.

const MINUTE = 60, HOUR = 3600, DAY = 86400, MONTH = 30 * DAY;
const TICK_STEPS = [
  ...[1, 2, 5, 15, 30].flatMap((size) => [size, size * MINUTE]),
  ...[1, 2, 3, 6, 12].flatMap((size) => [size * HOUR, size * MONTH]),
  ...[1, 2, 4, 7, 14].map((size) => size * DAY),
  ...[2, 5, 10, 50, 1000].map((size) => size * 12 * MONTH),
].sort((one, other) => one - other);

// Round times by the local clock, which a change of the clocks makes uneven.
function tickTimes(from, until, step) {
  const date = new Date(1000 * from), times = [];
  date.setHours(0, 0, 0, 0);
  if (step >= MONTH) date.setMonth(0, 1);
  const skipped = step < HOUR ? Math.floor((from - date / 1000) / step) : 0;
  for (date.setTime(+date + 1000 * step * skipped); date / 1000 <= until; ) {
    if (date / 1000 >= from) times.push(date / 1000);
    if (step >= MONTH) date.setMonth(date.getMonth() + step / MONTH);
    else if (step >= DAY) date.setDate(date.getDate() + step / DAY);
    else if (step > HOUR) date.setHours(step / HOUR * (Math.floor((date.getHours() * HOUR) / step) + 1));
    else date.setTime(+date + 1000 * step);
  }
  return times;
}

// The first tick has the date, and so has each one at which it changes.
function timeAxis(from, until, width) {
  const step = TICK_STEPS.find((size) => (until - from) / size <= Math.max(width / 85, 3)) ?? TICK_STEPS.at(-1);
  const tickvals = tickTimes(from, until, step);
  if (!tickvals.length) tickvals.push((from + until) / 2);
  const above = (time) => (step >= MONTH ? dated(time, { month: "short" }) : step >= DAY ? dated(time, DATE) : dated(time, CLOCK, step < MINUTE && SECONDS));
  const below = tickvals.map((time) => (step < MONTH && step >= DAY && !yearUnlessThis(from) ? "" : step >= DAY ? dated(time, YEAR) : dated(time, DATE, yearUnlessThis(time))));
  const ticktext = tickvals.map((time, place) => (!below[place] || below[place] === below[place - 1] ? above(time) : `${above(time)}<br>${below[place]}`));
  return { type: "linear", range: [from, until], tickvals, ticktext, tickangle: 0 };
}

const extent = (values) => [Math.min(...values), Math.max(...values)];

// The extent of the values, less the few that lie so far out that they would flatten the rest.
function usualExtent(values) {
  const sorted = values.toSorted((one, other) => one - other), few = values.length < 8 ? 0 : Math.ceil(0.02 * values.length);
  const low = sorted[few], high = sorted.at(-1 - few), reach = 4 * (high - low) || Infinity;
  return extent(values.filter((value) => value >= low - reach && value <= high + reach));
}

// An extent that also holds those of the values that lie within `times` its size of it.
function stretched([low, high], values, times) {
  const reach = times * (high - low) || Infinity;
  return extent([low, high, ...values.filter((value) => value != null && value >= low - reach && value <= high + reach)]);
}

function padded([low, high]) {
  const room = 0.08 * (high - low) || 0.05 * Math.abs(high) || 1;
  return [low - room, high + room];
}
