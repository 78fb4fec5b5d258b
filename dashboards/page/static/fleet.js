// The fleet: what is wrong, how good the beliefs are, and every feed, worst first.

const SPOTLIT = 3;
const FLEET_COLUMNS = [
  ["Feed", "name"],
  ["Lately", "wide"],
  ["Last", "number"],
  ["Heard", "number"],
  ["Belief now", "number.wide"],
  ["Value", "number.wide"],
  ["Uncertainty", "number.wide"],
  ["Coverage", "number.wide"],
];

function fleetRow(row, time, source) {
  const title = element(".badged", source.opens(row.name) ? linkTo(row.name) : nameOf(row.name), row.role && element("span.badge", "role"), row.alerts.map(badge));
  const heard = element("span.quiet", ago(row.last_time, time));
  if (!row.spark) return [title, "", row.role ? `z ${signed(row.z)}` : DASH, heard, "", "", "", ""];
  const skill = (ratio) => element(`span.${verdict(ratio)}`, standing(ratio));
  return [
    title,
    sparkline(row.spark, row.on_off),
    reading(row.last_value, row.on_off),
    heard,
    row.on_off ? `${percent(row.mean)} on` : element("", interval(...row.band), row.drain && element(".quiet", runsOut(row.drain))),
    skill(row.mae_ratio),
    skill(row.pinball_ratio),
    percent(row.coverage),
  ];
}

function spotlight() {
  const words = element(""), plot = plotBox("tiny", "Recent readings");
  const root = having(element("article.card.spot", words, plot), { hidden: true });
  function update(detail) {
    root.hidden = !detail?.alerts?.length;
    if (root.hidden) return;
    const reasons = detail.alerts.map(({ message }) => element("p.note", evidence(detail.name, message)));
    fill(words, element("h2.badged", linkTo(detail.name), detail.alerts.map(({ alert }) => badge(alert))), reasons);
    plot.hidden = !detail.trace?.times.length;
    if (!plot.hidden) drawBelief(plot, detail, detail.role || detail.on_off ? 100 : 200, true);
  }
  return { root, update };
}

function headline({ alerting, feeds, roles }) {
  if (alerting) return `${number(alerting)} ${alerting === 1 ? "needs" : "need"} attention`;
  return feeds + roles ? "No alerts" : "No readings yet";
}

function accounts({ feeds, roles, accepted, dropped }) {
  const drops = Object.entries(dropped).map(([reason, count]) => `${number(count)} ${reason.replaceAll("_", " ")}`);
  return [counted(feeds, "feed"), roles && counted(roles, "role"), counted(accepted, "reading"), drops.length && `dropped: ${drops.join(", ")}`].filter(Boolean).join(" · ");
}

// What is wrong with the service itself, which no feed's alert would tell.
function notices({ down = [], state_failing, budget, evicted, returns }) {
  const sources = `${down.slice(0, 5).join(", ")}${down.length > 5 ? ` and ${number(down.length - 5)} more` : ""}`;
  return [
    state_failing && banner("bad", "state", "The state cannot be written. The service’s log says why."),
    down.length && banner("bad", "down", `${sources} ${down.length === 1 ? "is" : "are"} failing, or not yet connected. The service’s log says why.`),
    evicted && banner("warn", "budget", `The budget of ${counted(budget, "feed")} was reached: ${counted(evicted, "eviction")} and ${counted(returns, "return")}. If many evicted feeds return, raise max_feeds.`),
  ];
}

// It outlives the view, so that coming back from a feed finds the list as it was left.
const fleetQuery = { search: "", alert: "", first: 0 };

function fleetView(source, refresh) {
  const ask = (change) => refresh(having(fleetQuery, { first: 0 }, change));
  const title = element(".title"), troubles = element(".alerts"), tiles = element(".tiles.three"), chips = element(".chips");
  const list = element(""), pager = element(".pager"), spots = Array.from({ length: SPOTLIT }, spotlight);
  const search = having(searchBox((text) => ask({ search: text })), { value: fleetQuery.search });
  const calibration = calibrationCards();
  const onButton = (act) => ({ target }) => target.closest("button") && act(target.closest("button").value);
  chips.addEventListener("click", onButton((alert) => ask({ alert: alert === fleetQuery.alert ? "" : alert })));
  pager.addEventListener("click", onButton((first) => ask({ first: Number(first) })));
  let worst = null;

  async function load() {
    const query = { ...fleetQuery }, fleet = await source.fleet(query);
    const plain = !query.search && !query.alert && !query.first;
    if (plain || !worst) worst = (plain ? fleet : await source.fleet({ search: "", alert: "", first: 0 })).rows;
    const alerting = worst.filter((row) => row.alerts.length).slice(0, SPOTLIT);
    return { ...fleet, query, details: await Promise.all(alerting.map((row) => source.feed(row.name))) };
  }

  function show(fleet) {
    const { query: { alert, first }, found, rows, at_once } = fleet;
    document.title = `${fleet.alerting ? `(${number(fleet.alerting)}) ` : ""}stalewise`;
    fill(title, element("h1", headline(fleet)), element("p.note", accounts(fleet)));
    fill(troubles, notices(fleet));
    spots.forEach((spot, place) => spot.update(fleet.details[place]));
    fill(tiles, scoreTiles(fleet.scores));
    const chip = ([kind, count]) => having(element(`button.chip.${toneOf(kind)}`, `${kind} ${number(count)}`), { value: kind, ariaPressed: kind === alert });
    fill(chips, Object.entries(fleet.alerts).filter(([kind, count]) => count || kind === alert).map(chip));
    const nothing = fleet.feeds || !source.live ? "No feed matches." : "Feeds appear with their first reading, from a source or from POST /readings.";
    fill(list, rows.length ? table(FLEET_COLUMNS, rows.map((row) => fleetRow(row, fleet.time, source))) : element("p.empty", nothing));
    const turn = (text, to) => having(element("button", text), { value: Math.max(to, 0), disabled: to <= -at_once || to >= found });
    const place = `${number(first + 1)} to ${number(first + rows.length)} of ${number(found)}`;
    fill(pager, (first || found > at_once) && [element("span.note", place), turn("Previous", first - at_once), turn("Next", first + at_once)]);
    calibration.update(fleet.scores);
  }

  const key = element("p.note.key.wide", "Worst first. Value and uncertainty are against persistence, the forecast “same as last time”. The belief is a 90% interval, and coverage is how often it held.");
  const feeds = element("section.card.list", element(".tools", search, chips), list, pager, key, source.holds && element("p.note.key", source.holds));
  return { root: [title, troubles, element(".spots", spots.map((spot) => spot.root)), tiles, feeds, calibration.root, notesCard(source.notes)], load, show };
}
