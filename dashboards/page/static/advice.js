// Advice: what to do about each decision, which feeds to poll, and what each budget buys.

const CHOICE_TONES = { act: "bad", consult: "warn", wait: "" };
const brief = (value) => (value == null ? DASH : number(value, { maximumSignificantDigits: 3, notation: value && Math.abs(value) < 1e-4 ? "scientific" : "standard" }));

function listCard(title, columns, rows, note) {
  return rows.length > 0 && element("section.card.list", element("h2", title), table(columns, rows), element("p.note.key", note));
}

function decisionsCard({ decisions }, title) {
  const columns = [["Feed", "name"], ["Choice", ""], ["Act if", "number.wide"], ["Chance", "number"], ["Cost to act", "number.wide"], ["To wait", "number.wide"], ["To consult", "number.wide"]];
  const limits = (row) => ["below", "above"].filter((side) => row[side] != null).map((side) => `${side} ${figure(row[side])}`).join(" or ");
  const cells = (row) => [title(row.feed), element(`span.badge.${CHOICE_TONES[row.choice]}`, row.choice), limits(row), percent(row.probability), ...[row.act_cost, row.wait_cost, row.consult_cost].map(brief)];
  return listCard("Decisions", columns, decisions.map(cells), "The choice is the one with the least expected cost. To consult is to poll first, and then decide.");
}

function runningOutCard({ running_out }, title) {
  const columns = [["Feed", "name"], ["Limit", "number"], ["Spends a day", "number.wide"], ["Reached in", "number"]];
  const cells = (row) => [title(row.feed), figure(row.limit), brief(86400 * row.burn_rate), timeLeft(row)];
  return listCard("Running out", columns, running_out.map(cells), "The time is a 90% interval, if nobody tops up.");
}

function rankCards({ ranked, unpollable }, title) {
  const columns = [["Feed", "name"], ["For", "wide"], ["Heard", "number"], ["Loss now", "number.wide"], ["Confidence", "number.wide"]];
  const cells = (row) => [title(row.feed), element("span.quiet", row.basis), element("span.quiet", `${spoken(row.age)} ago`), brief(row.loss), percent(row.confidence), brief(row.value)];
  const key = "Loss is a decision’s expected regret, or else the expected error in the feed’s own spreads. Value is the loss that a reading would save, summed over hours. Score is value × confidence ÷ cost.";
  return [
    listCard("Poll next", [...columns, ["Value", "number.wide"], ["Cost", "number.wide"], ["Score", "number"]], ranked.map((row) => [...cells(row), brief(row.cost), brief(row.score)]), key),
    listCard("Valuable, but cannot be polled", [...columns, ["Value", "number"]], unpollable.map(cells), "No poller brings these feeds. Have them report more often, or declare pollable = true."),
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

function adviceView(source) {
  const heading = element(".title"), body = element(".alerts");
  const title = (name) => (source.opens(name) ? linkTo(name) : nameOf(name));

  function show(advice) {
    const { act, consult } = advice.choices;
    const calls = [act && `${number(act)} to act on`, consult && `${number(consult)} to consult`].filter(Boolean).join(", ");
    document.title = "Advice · stalewise";
    fill(heading, element("h1", calls || (advice.feeds ? "What to look at next" : "No readings yet")), element("p.note", `${counted(advice.feeds, "feed")} · ${number(advice.pollable)} can be polled`));
    fill(body, Object.entries(advice.pollers ?? {}).map((poller) => pollerTiles(poller, advice.time)), decisionsCard(advice, title), runningOutCard(advice, title), rankCards(advice, title));
  }

  return { root: [heading, body], load: source.advice, show };
}
