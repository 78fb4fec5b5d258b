// The pieces that views are built from. Text only ever enters the page as a text node.

function element(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const made = document.createElement(tag || "div");
  made.classList.add(...classes.filter(Boolean));
  made.append(...children.flat().filter(Boolean));
  return made;
}

const having = Object.assign;

// Changes only what differs, so that an update keeps the focus, a selection and a click under way.
function fill(parent, ...children) {
  const fresh = [...element("", ...children).childNodes];
  fresh.forEach((node, place) => {
    const old = parent.childNodes[place];
    if (!old) parent.append(node);
    else if (old.isEqualNode(node)) return;
    else if (old.children && old.nodeName === node.nodeName) fill(withAttributesOf(node, old), ...node.childNodes);
    else old.replaceWith(node);
  });
  while (parent.childNodes.length > fresh.length) parent.lastChild.remove();
}

function withAttributesOf(model, node) {
  for (const name of node.getAttributeNames()) model.hasAttribute(name) || node.removeAttribute(name);
  for (const { name, value } of model.attributes) node.getAttribute(name) === value || node.setAttribute(name, value);
  return node;
}

// A long name wraps after a slash, where it has one.
const nameOf = (name) => element("bdi", printable(name).split(/(?<=\/)/).flatMap((part, place) => [place && element("wbr"), part]));
const link = (href, ...children) => having(element("a", ...children), { href });
const feedAddress = (name) => `#feed=${encodeURIComponent(name)}`;
const linkTo = (name) => link(feedAddress(name), nameOf(name));
const links = (names) => names.flatMap((name, place) => [place && ", ", linkTo(name)]);
const backLink = () => having(link(lastPlace("fleet").address, "← All feeds"), { className: "back" });

const TONES = { critical: "bad", warning: "bad", info: "warn", notice: "muted" };
const toneOf = (alert, muted) => (!muted && TONES[SEVERITIES[alert]]) || "muted";
const byUrgency = (alerts) => Object.keys(SEVERITIES).flatMap((kind) => alerts.filter(({ alert }) => alert === kind));
const badge = (alert, muted) => element(`span.badge.${toneOf(alert, muted)}`, muted ? `${alert}, muted` : alert);
const banner = (tone, label, text, ...tools) => element(`.alert.${tone}`, element(`span.badge.${tone}`, label), element(".words", text), ...tools);
const verdict = (ratio) => (ratio == null || Math.abs(ratio - 1) < 0.01 ? "" : ratio < 1 ? "good" : "warn");

// A message starts with the name and the alert, which the page has shown already.
function evidence(name, { alert, message }) {
  const told = message.slice(name.length + 1), rest = told.replace(new RegExp(`^[a-z ]*${alert}: `), "");
  return localised(rest === told ? `It ${told}` : capitalised(rest).replace(/^Z /, "z "));
}

function tile(label, value, note, tone = "") {
  return element(".tile", element(".label", label), element(`.figure.${tone}`, value), element(".note", note));
}

function card(title, note, ...content) {
  return element("section.card", element("h2", title), note && element("p.note", note), ...content);
}

const AGES = { "1h": "An hour", "1d": "A day", "1w": "A week" };

function scoreTiles({ value, uncertainty, scored, by_age }) {
  const job = (label, loss, ratio) =>
    tile(label, standing(ratio), ratio == null ? "nothing to compare yet" : `${loss} ${fixed(ratio)} of persistence’s`, verdict(ratio));
  // The next reading of a switch that reports its flips is certain, so its outlook is scored instead.
  const aged = Object.entries(by_age).slice(0, 2);
  if (value.mae_ratio == null && aged.length) return aged.map(([age, its]) => job(`${AGES[age]} ahead`, "loss is", its.loss_ratio));
  return [
    job("Value", "error is", value.mae_ratio),
    job("Uncertainty", "pinball loss is", uncertainty.pinball_ratio),
    tile("Coverage", percent(uncertainty.coverage), `of ${counted(scored, "reading")}; 90% is promised`),
  ];
}

function facts(pairs) {
  return pairs.filter(Boolean).flatMap(([term, ...detail]) => [element("dt", term), element("dd", ...detail)]);
}

// Columns are [heading, class]. Those of class "widest" give way on a tablet, and "wide" on a phone.
function table(columns, rows) {
  const row = (tag, cells) => element("tr", cells.map((cell, place) => element(`${tag}.${columns[place][1]}`, cell)));
  const head = row("th", columns.map(([heading]) => heading));
  return element("table", element("thead", head), element("tbody", rows.map((cells) => row("td", cells))));
}

function searchBox() {
  const box = having(element("input"), { type: "search", placeholder: "Search feeds", ariaLabel: "Search feeds", maxLength: 256, value: asked("search") });
  box.addEventListener("input", () => ask({ search: box.value }));
  return box;
}

// A click on it changes what the view asks for.
function choice(spec, text, change, more) {
  const button = having(element(`button.${spec}`, text), more);
  button.dataset.ask = JSON.stringify(change);
  return button;
}

// A button that is `disabled` would lose the focus.
function pager({ first, found, at_once, rows }) {
  const turn = (text, to) => choice("", text, { first: to }, { ariaDisabled: to < 0 || to >= found });
  const place = `${number(first + 1)} to ${number(first + rows.length)} of ${number(found)}`;
  return found > at_once && [element("span.note", place), turn("Previous", first ? Math.max(first - at_once, 0) : -1), turn("Next", first + at_once)];
}

function notesCard(notes) {
  return notes?.length && card("How the input was read", "", notes.map((note) => element("p.note", printable(note))));
}

function sparkline([times, values], stepped) {
  const shape = (tag, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    return made;
  };
  const low = Math.min(...values), span = Math.max(...values) - low;
  const steps = values.map((value, place) => {
    const x = (1 + (94 * (times[place] - times[0])) / (times.at(-1) - times[0] || 1)).toFixed(1);
    const y = (span ? 18 - (16 * (value - low)) / span : 10).toFixed(1);
    return place === 0 ? `M${x} ${y}h0` : stepped ? `H${x}V${y}` : `L${x} ${y}`;
  });
  const line = shape("svg", { class: "spark", viewBox: "0 0 96 20", "aria-hidden": true });
  line.append(shape("path", { d: steps.join("") }));
  return line;
}
