// Numbers, times and names, as people read them.

const DASH = "–";
const number = (value, options) => value.toLocaleString("en", options).replace("-", "−").replace("E", "e");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => (share == null ? DASH : `${Math.round(100 * share)}%`);

function fixed(value, digits = 2, signDisplay = "auto") {
  if (value == null) return DASH;
  return number(value, { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay });
}

const signed = (value) => fixed(value, 2, "exceptZero");

// With a `spread`, only the digits that it leaves meaningful.
function figure(value, spread = 0) {
  if (value == null) return DASH;
  const size = Math.abs(value);
  const digits = spread > 0 ? Math.floor(Math.log10(size)) - Math.floor(Math.log10(spread)) + 2 : Math.max(7, Math.log10(size) + 3) | 0;
  const large = size >= 1e7 && digits <= 4 ? "compact" : "standard";
  return number(value, {
    maximumSignificantDigits: Math.min(Math.max(digits, 2), 12),
    notation: size >= 1e13 || (size > 0 && size < 1e-6) ? "scientific" : large,
  });
}

function interval(low, high) {
  return low === high ? figure(low) : `${figure(low, high - low)} to ${figure(high, high - low)}`;
}

function spoken(seconds) {
  if (seconds == null) return DASH;
  for (const [unit, length, least] of [["d", 86400, 2], ["h", 3600, 1.5], ["min", 60, 1.5]]) {
    const size = seconds / length;
    if (size >= least) return `${number(size, { maximumFractionDigits: size < 10 ? 1 : 0 })} ${unit}`;
  }
  return `${Math.round(Math.max(seconds, 0))} s`;
}

// Such as "19 to 31 h". A missing end is never.
function timeLeft({ q05, q95 }) {
  if (q95 === 0) return "now";
  if (q05 == null) return "never";
  if (q95 == null) return `${spoken(q05)} or more`;
  const [[low, unit], [high, highUnit]] = [q05, q95].map((seconds) => spoken(seconds).split(" "));
  return unit !== highUnit ? `${low} ${unit} to ${high} ${highUnit}` : low === high ? `${low} ${unit}` : `${low} to ${high} ${unit}`;
}

function runsOut({ limit, time_to_limit: left }) {
  const when = timeLeft(left);
  if (when === "now") return limit ? `has reached ${figure(limit)}` : "has run dry";
  return when === "never" ? "is not running out" : `${limit ? `reaches ${figure(limit)}` : "runs dry"} in ${when}`;
}

const ago = (then, now) => (then == null ? "never" : `${spoken(now - then)} ago`);

function moment(time) {
  const parts = { year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
  return new Date(1000 * time).toLocaleString("en-GB", { ...parts, timeZoneName: "short" });
}

// Control and direction characters are spelled out, so that one name cannot pass for another.
const printable = (text) => text.replace(/\p{C}/gu, (char) => `\\u{${char.codePointAt(0).toString(16)}}`);
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const reading = (value, onOff) => (onOff ? (value ? "ON" : "OFF") : figure(value));

function standing(ratio) {
  if (ratio == null) return DASH;
  if (Math.abs(ratio - 1) < 0.01) return "level";
  if (ratio < 0.01) return ">99% better";
  if (ratio >= 2) return `${figure(ratio, ratio)}× worse`;
  return `${percent(Math.abs(ratio - 1))} ${ratio < 1 ? "better" : "worse"}`;
}
