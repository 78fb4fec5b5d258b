// Advice: what to do about each decision, which feeds to poll, and what each budget buys.

const CHOICE_TONES = { act: "bad", consult: "warn", wait: "" };
const brief = (value) => (value == null ? DASH : number(value, { maximumSignificantDigits: 3, notation: value && Math.abs(value) < 1e-4 ? "scientific" : "standard" }));

const USUAL_ROWS = 25, MOST_ROWS = 2000;
const BASES = { decision: "its decision", error: "a fresher value" };

// `total` is how many there are, where that is known.
function listCard(title, columns, rows, note, total) {
  const rest = total > rows.length ? `These are the first ${number(rows.length)} of ${number(total)}. ` : "";
  return rows.length > 0 && element("section.card.list", element("h2", title), table(columns, rows), element("p.note.key", rest, note));
}

// Every feed that calls for something is listed, and a few that can wait.
function decisionsCard({ decisions, choices: { act, consult, wait } }, title) {
  const columns = [["Feed", "name"], ["Choice", ""], ["Last", "number"], ["Act if", "number"], ["Chance", "number.wide"], ["Cost to act", "number.widest"], ["To wait", "number.widest"], ["To consult", "number.widest"]];
  const limits = (row) => ["below", "above"].filter((side) => row[side] != null).map((side) => `${side} ${figure(row[side])}`).join(" or ");
  const cells = (row) => [title(row.feed), element(`span.badge.${CHOICE_TONES[row.choice]}`, row.choice), figure(row.last_value), limits(row), percent(row.probability), ...[row.act_cost, row.wait_cost, row.consult_cost].map(brief)];
  const rows = decisions.slice(0, Math.max(act + consult, USUAL_ROWS)).map(cells);
  const note = `${rows.length >= act + consult && rows.length < act + consult + wait ? "The others can wait. " : ""}The choice is the one with the least expected cost. To consult is to poll first, and then decide.`;
  return listCard("Decisions", columns, rows, note, act + consult + wait);
}

function runningOutCard({ running_out }, title) {
  const columns = [["Feed", "name"], ["Last", "number"], ["Heard", "number.wide"], ["Limit", "number.wide"], ["Spends a day", "number.wide"], ["Reached in", "number"]];
  const cells = (row) => [title(row.feed), figure(row.last_value), element("span.quiet", `${spoken(row.age)} ago`), figure(row.limit), brief(86400 * row.burn_rate), timeLeft(row)];
  const rows = running_out.slice(0, USUAL_ROWS).map(cells);
  return listCard("Running out", columns, rows, `${running_out.length > rows.length ? "Only the soonest are listed. " : ""}The time is a 90% interval, if nobody tops up. Unless it is a ledger, a silent feed is taken to have gone on spending.`);
}

function rankCards({ ranked, unpollable, pollable }, title) {
  const columns = [["Feed", "name"], ["Poll for", "wide"], ["Heard", "number"], ["Loss now", "number.widest"], ["Confidence", "number.widest"]];
  const cells = (row) => [title(row.feed), element("span.quiet", BASES[row.basis]), element("span.quiet", `${spoken(row.age)} ago`), brief(row.loss), percent(row.confidence), brief(row.value)];
  const key = "Loss is what not knowing the feed costs now. A poll’s value is the loss that it would save, summed over hours. Score is value × confidence ÷ cost.";
  const apart = `${unpollable.length > USUAL_ROWS ? "Only the most valuable are listed. " : ""}No poller brings these feeds. Have them report more often, or declare pollable = true.`;
  return [
    listCard("Poll next", [...columns, ["Poll’s value", "number.wide"], ["Cost", "number.wide"], ["Score", "number"]], ranked.slice(0, USUAL_ROWS).map((row) => [...cells(row), brief(row.cost), brief(row.score)]), key, pollable),
    listCard("Valuable, but cannot be polled", [...columns, ["Poll’s value", "number"]], unpollable.slice(0, USUAL_ROWS).map(cells), apart),
  ];
}

function holdoutTile({ result, advised_from, targets }, time) {
  if (!result) return tile("Gain over round robin", DASH, advised_from > time ? `baseline ends in ${spoken(advised_from - time)}` : `waiting for probes of ${counted(targets.length, "held-out target")}`);
  return tile("Gain over round robin", brief(result.gain), `95% interval ${brief(result.low)} to ${brief(result.high)}`, result.low > 0 ? "good" : result.high < 0 ? "bad" : "");
}

function pollerTiles([name, spent], time) {
  const young = spent.expected_error == null, hourly = (polls) => `${brief(polls)} an hour`;
  return element(
    ".tiles",
    tile(printable(name), hourly(spent.budget), `${counted(spent.targets, "target")}, each within ${spoken(spent.longest_wait)}`),
    tile("Expected error", brief(spent.expected_error), young ? "the beliefs are too young to say" : "the mean loss of a feed"),
    tile("Shadow price", brief(spent.shadow_price), "less error for one more poll an hour"),
    spent.target_error && tile("Smallest budget", spent.smallest_budget ? hourly(spent.smallest_budget) : young ? DASH : "out of reach", `for an error of ${brief(spent.target_error)}`),
    spent.holdout && holdoutTile(spent.holdout, time),
  );
}

function adviceView() {
  const heading = element(".title"), body = element(".alerts");
  const title = (name) => (source.opens(name) ? linkTo(name) : nameOf(name));

  let top = 2 * USUAL_ROWS;

  // It asks for as many rows as the last answer showed a need for.
  async function load() {
    const advice = await source.advice(top), { act, consult } = advice.choices, had = top;
    top = Math.min(act + consult + 2 * USUAL_ROWS, MOST_ROWS);
    return had < Math.min(act + consult, top) ? source.advice(top) : advice;
  }

  function show(advice) {
    const { act, consult } = advice.choices;
    const calls = [act && `${number(act)} to act on`, consult && `${number(consult)} to consult`].filter(Boolean).join(", ");
    document.title = "Advice · stalewise";
    fill(heading, element("h1", calls || (advice.feeds ? "What to look at next" : "No readings yet")), element("p.note", `${counted(advice.feeds, "feed")} · ${number(advice.pollable)} can be polled`));
    fill(body, Object.entries(advice.pollers ?? {}).map((poller) => pollerTiles(poller, advice.time)), decisionsCard(advice, title), runningOutCard(advice, title), rankCards(advice, title));
  }

  return { root: [heading, body], load, show };
}
