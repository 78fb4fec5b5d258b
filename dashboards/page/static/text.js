// Numbers, times and names, as people read them.

const DASH = "–";
const formats = new Map(); // making one takes far longer than using it

function formatOf(kind, locale, options) {
  const key = JSON.stringify([locale, options]);
  return formats.get(key) ?? formats.set(key, new kind(locale, options)).get(key);
}

const number = (value, options) => formatOf(Intl.NumberFormat, "en", options).format(value).replace("-", "−").replace("E", "e");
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

// The median, to the digits that its interval leaves meaningful.
function bestGuess({ mean, q05, q50, q95 }, onOff) {
  return onOff ? `${percent(mean)} on` : figure(q50, q95 - q05);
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
  if (q95 == null) return q05 ? `${spoken(q05)} or more` : "any time";
  if (q05 === 0) return `under ${spoken(q95)}`;
  const [[low, unit], [high, highUnit]] = [q05, q95].map((seconds) => spoken(seconds).split(" "));
  return unit !== highUnit ? `${low} ${unit} to ${high} ${highUnit}` : low === high ? `${low} ${unit}` : `${low} to ${high} ${unit}`;
}

// After a long silence the limit may have been reached unheard, and then no time can be named.
const hasTimeLeft = (drain) => drain?.time_to_limit?.q05 > 0 && drain.time_to_limit.q50 != null;
const runsOut = ({ limit, time_to_limit }) => `${limit ? "at its limit" : "runs dry"} in ${timeLeft(time_to_limit)}`;

const ago = (then, now) => (then == null ? "never" : `${spoken(now - then)} ago`);

const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const DATE = { day: "numeric", month: "short" }, YEAR = { year: "numeric" };
const CLOCK = { hour: "2-digit", minute: "2-digit" }, SECONDS = { second: "2-digit" };

// Every time on the page goes through here, and so is in the browser's zone.
const dated = (time, ...parts) => formatOf(Intl.DateTimeFormat, "en-GB", Object.assign({}, ...parts)).format(1000 * time);
const yearUnlessThis = (time) => new Date(1000 * time).getFullYear() !== new Date().getFullYear() && YEAR;
const moment = (time) => dated(time, DATE, YEAR, CLOCK, { timeZoneName: "short" });
const briefMoment = (time) => dated(time, DATE, yearUnlessThis(time), CLOCK);

// The service's sentences give times in UTC. A duration is kept on one line.
function localised(sentence) {
  return printable(sentence).replace(/(?<=\d) (?=(s|min|h|d)\b)/g, "\u00a0").replace(/(?:(\d{4}-\d\d-\d\d) )?(\d\d:\d\d) UTC/g, (whole, day, clock) => {
    const time = Date.parse(`${day ?? new Date().toISOString().slice(0, 10)}T${clock}Z`) / 1000;
    return Number.isNaN(time) ? whole : day ? moment(time) : dated(time, CLOCK, { timeZoneName: "short" });
  });
}

// Control and direction characters are spelled out, so that one name cannot pass for another.
// Joiners stay where they change what is seen, as in Persian and in emoji, and so do a flag's tags.
const HIDDEN = /(\u{1f3f4}[\u{e0061}-\u{e007a}]{2,6}\u{e007f}|(?<=[^\0-\x7f\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{C}])[\u200c\u200d])|\p{C}/gu;
const printable = (text) => text.replace(HIDDEN, (char, kept) => kept ?? `\\u{${char.codePointAt(0).toString(16)}}`);
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const listed = (texts, most) => `${texts.slice(0, most).map(printable).join(", ")}${texts.length > most ? ` and ${number(texts.length - most)} more` : ""}`;

const DROPS = { not_a_number: "text", missing: "empty", retained: "retained by the broker" };
const dropsOf = (dropped) => Object.entries(dropped).map(([reason, count]) => `${number(count)} ${DROPS[reason] ?? reason.replaceAll("_", " ")}`).join(", ");
const reading = (value, onOff) => (onOff ? (value ? "ON" : "OFF") : figure(value));

function standing(ratio) {
  if (ratio == null) return DASH;
  if (Math.abs(ratio - 1) < 0.01) return "level";
  if (ratio < 0.01) return ">99% better";
  if (ratio > 99) return ">99× worse";
  if (ratio >= 2) return `${figure(ratio, ratio)}× worse`;
  return `${percent(Math.abs(ratio - 1))} ${ratio < 1 ? "better" : "worse"}`;
}
