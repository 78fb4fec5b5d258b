// The fleet: what is wrong, how good the beliefs are, and every feed, worst first.

const FLEET_COLUMNS = [
  ["Feed", "name", "name"],
  ["Lately", "widest"],
  ["Last", "number.widest"],
  ["Heard", "number", "heard"],
  ["Belief now", "number"],
  ["Value", "number.wide", "value"],
  ["Uncertainty", "number.wide", "uncertainty"],
  ["Coverage", "number.widest", "coverage"],
];

// A click sorts by the column, a second turns it round, and a third goes back to urgency.
function sortingHeading([text, classes, column], sort) {
  if (!column) return [text, classes];
  const turn = [column, `-${column}`].indexOf(sort);
  return [choice("sort", `${text}${[" ↓", " ↑"][turn] ?? ""}`, { sort: [column, `-${column}`, ""][turn + 1] }, { ariaPressed: turn >= 0 }), classes];
}

function whyUnheard({ dropped, retained }, isRole) {
  if (retained != null) return `only a retained value, ${figure(retained)}`;
  if (Object.keys(dropped).length) return `no usable reading: ${dropsOf(dropped)}`;
  return isRole ? "no reading from its inputs" : "no reading yet";
}

function fleetRow(row, time) {
  const marks = [row.role && element("span.badge", "role"), ...row.alerts.map((alert) => badge(alert, row.muted.includes(alert))), row.failing_source && element("span.badge.warn", "source down")];
  const title = element("", element(".badged", linkTo(row.name), marks), row.unheard && element(".note", whyUnheard(row.unheard, row.role)));
  const heard = element("span.quiet", row.unheard ? DASH : ago(row.last_time, time));
  if (!row.spark) return [title, "", "", heard, row.unheard ? DASH : `z ${signed(row.z)}`, "", "", ""];
  const skill = (ratio) => element(`span.${verdict(ratio)}`, standing(ratio));
  const { belief, drain, on_off } = row;
  const more = hasTimeLeft(drain) ? runsOut(drain) : !on_off && belief.q05 < belief.q95 && interval(belief.q05, belief.q95);
  return [
    title,
    sparkline(row.spark, on_off),
    reading(row.last_value, on_off),
    heard,
    element("", bestGuess(belief, on_off), element(".note", more)),
    skill(row.mae_ratio),
    skill(row.pinball_ratio),
    percent(row.coverage),
  ];
}

// What a card says at a glance.
function gist({ feed, role, on_off, unheard }) {
  if (unheard) return "";
  const told = (figure, note) => [element("b", figure), " ", element("span.note", note)];
  if (role) return told(`z ${signed(role.z)}`, "belief now");
  if (hasTimeLeft(feed.drain)) return told(timeLeft(feed.drain.time_to_limit), feed.drain.limit ? "until it reaches its limit" : "until it is empty");
  const { q05, q95 } = feed.belief;
  return told(bestGuess(feed.belief, on_off), `belief now${on_off || q05 === q95 ? "" : `; 90% interval ${interval(q05, q95)}`}`);
}

function spotlight() {
  const words = element(""), plot = plotBox("tiny", "Recent readings"), root = element("article.card.spot", words, plot);
  function update(detail) {
    const episode = (alert) => detail.raised.find((each) => each.active && each.alert === alert);
    const own = byUrgency(detail.alerts).filter(({ alert }) => toneOf(alert, isMuted(episode(alert))) !== "muted");
    const urgent = own.filter((each) => !each.cause_message); // an outage has its own banner
    const heading = element("h2.badged", linkTo(detail.name), urgent.map(({ alert }) => badge(alert)));
    fill(words, heading, element("p.gist", gist(detail)), urgent.slice(0, 1).map((each) => element("p.note", evidence(detail.name, each))));
    plot.hidden = !detail.trace?.times.length;
    if (!plot.hidden) drawBelief(plot, detail, fittingCount(detail, detail.role || detail.on_off ? 100 : 200), true);
  }
  return { root, update, remove: () => (purgePlots(root), root.remove()) };
}

function outageBanner({ cause, message, silent, id }) {
  const words = [localised(message), " ", link(outageAddress(cause), `See the ${counted(silent, "feed")}`)];
  return banner("bad", "outage", words, id && actionButton("Acknowledge", "acknowledge", { id, what: "this outage" }));
}

function headline({ alerting, outages, muted, feeds, roles, ended }) {
  const parts = [outages && counted(outages, "outage"), alerting && (outages ? counted(alerting, "other feed") : number(alerting))].filter(Boolean);
  if (parts.length) return `${parts.join(" and ")} ${alerting + outages === 1 ? "needs" : "need"} attention`;
  if (muted || ended.found) return source.live ? "Nothing needs attention" : "Nothing needed attention at the end";
  return feeds + roles ? "No alerts" : "No readings yet";
}

function accounts({ feeds, roles, accepted, dropped, muted, ended }) {
  const drops = dropsOf(dropped);
  const parts = [counted(feeds, "feed"), roles && counted(roles, "role"), counted(accepted, "reading"), drops && `dropped: ${drops}`];
  parts.push(muted && link("#alerts&state=active", `${number(muted)} muted`), ended.found && link("#alerts&state=cleared", `${counted(ended.found, "alert")} ended`));
  return parts.filter(Boolean).flatMap((part, place) => [place && " · ", part]);
}

function evictionBanner({ budget, evicted, returns }) {
  return evicted && banner("warn", "budget", `The budget of ${counted(budget, "feed")} was reached: ${counted(evicted, "eviction")} and ${counted(returns, "return")}. If many evicted feeds return, raise max_feeds.`);
}

function fleetView() {
  const title = element(".title"), banners = element(".alerts"), cards = element(".spots"), more = element("p.note.more"), tiles = element(".tiles.three");
  const chips = element(".chips"), list = element(""), pages = element(".pager"), ended = element("section.card.list.lately");
  const calibration = calibrationCards(), spots = [];
  calibration.root.hidden = true;

  async function load() {
    const query = Object.fromEntries(["search", "alert", "sort", "first"].map((key) => [key, asked(key)]));
    return { ...(await source.fleet(query)), query };
  }

  function showCards(details) {
    while (spots.length > details.length) spots.pop().remove();
    while (spots.length < details.length) cards.append(spots[spots.push(spotlight()) - 1].root);
    cards.dataset.count = details.length;
    spots.forEach((spot, place) => spot.update(details[place]));
  }

  function show(fleet) {
    const { query, rows } = fleet, needing = fleet.alerting + fleet.outages;
    const unshown = needing - fleet.cards.length - fleet.largest_outages.length;
    document.title = `${needing ? `(${number(needing)}) ` : ""}${source.inputs ? `${listed(source.inputs, 1)} · ` : ""}stalewise`;
    fill(title, element("h1", headline(fleet)), element("p.note", accounts(fleet)));
    fill(banners, evictionBanner(fleet), fleet.largest_outages.map(outageBanner));
    showCards(fleet.cards);
    fill(more, unshown > 0 && link("#alerts&state=active", `and ${number(unshown)} more`));
    fill(tiles, fleet.scores.scored > 0 && scoreTiles(fleet.scores));
    const kinds = Object.entries({ ...fleet.alerts, unheard: fleet.unheard }).filter(([kind, count]) => count || kind === query.alert);
    const chip = ([kind, count]) => choice(`chip.${toneOf(kind)}`, `${kind === "unheard" ? "no readings" : kind} ${number(count)}`, { alert: kind === query.alert ? "" : kind }, { ariaPressed: kind === query.alert });
    fill(chips, kinds.map(chip));
    const nothing = query.search || query.alert || !source.live ? "No feed matches." : "Feeds appear with their first reading, from a source or from POST /readings.";
    const columns = FLEET_COLUMNS.map((column) => sortingHeading(column, query.sort));
    fill(list, rows.length ? table(columns, rows.map((row) => fleetRow(row, fleet.time))) : element("p.empty", nothing));
    fill(pages, pager(fleet));
    const all = link("#alerts&state=cleared", `All ${number(fleet.ended.found)}`);
    fill(ended, fleet.ended.found > 0 && [element(".tools", element("h2", "Alerts that have ended"), all), element("ul", fleet.ended.rows.map((row) => alertEntry(row, fleet.time)))]);
    calibration.update(fleet.scores);
  }

  const key = element(
    "p.note.key",
    "The belief is the best guess, over its 90% interval or the time left. ",
    element("span.wide", "Value and uncertainty are against persistence, the forecast “same as last time”. Coverage is how often the interval held. "),
    source.holds,
  );
  const feeds = element("section.card.list.fleet", element(".tools", searchBox(), chips), list, pages, key);
  return { root: [title, banners, cards, more, tiles, feeds, ended, calibration.root, notesCard(source.notes)], load, show };
}
