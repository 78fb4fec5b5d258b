// One feed or role: its alerts, its belief through time, and whether to trust it.

const HINTS = {
  number: "Dots are readings. After the last, the dashed line is the best guess and the band its 90% interval.",
  runway: " The orange fan is the way to its limit, if nobody tops up.",
  onOff: "Dots are readings. The dashed line is the probability of ON through the present silence.",
  role: "Dots are the inputs’ readings, for and against. The line is z, retraced at the present half-life and holds.",
};

function beliefTiles({ belief, last_value, last_time, group }, onOff, time) {
  const leans = group?.leans_on.map((each) => each.feed) ?? [];
  const spread = belief.q05 === belief.q95 ? "the 90% interval has no width" : `90% interval ${interval(belief.q05, belief.q95)}`;
  return [
    tile("Belief now", bestGuess(belief, onOff), onOff ? "the chance that it is ON" : `best guess; ${spread}`),
    tile("Last reading", reading(last_value, onOff), `${ago(last_time, time)}, ${briefMoment(last_time)}`),
    leans.length && tile("Leans on", counted(leans.length, "neighbour"), links(leans.slice(0, 3))),
  ];
}

const timeLeftTile = ({ limit, time_to_limit }) => tile(limit ? `Time until ${figure(limit)}` : "Time to empty", timeLeft(time_to_limit), time_to_limit.q95 === 0 ? "unless it was topped up unheard" : "90% interval, if nobody tops up");

function drainTiles({ burn_rate, limit, time_to_limit, top_ups }) {
  const [mean, low, high] = ["mean", "q05", "q95"].map((key) => 86400 * burn_rate[key]);
  return [
    time_to_limit && timeLeftTile({ limit, time_to_limit }),
    tile("Burn rate", `${figure(mean, high - low)} a day`, `90% interval ${interval(low, high)}`),
    top_ups && tile("Usual top-up", `to ${figure(top_ups.to, top_ups.to - top_ups.from)}`, `from ${figure(top_ups.from, top_ups.to - top_ups.from)}; ${number(top_ups.count)} seen`),
  ];
}

function roleTiles({ role, time }) {
  const scores = role.scores, against = (label, ours, theirs) => tile(label, fixed(ours), `persistence ${fixed(theirs)}`);
  return [
    tile("Belief now", `z ${signed(role.z)}`, `heard ${ago(role.last_time, time)}`),
    role.kind === "unitary" ? tile("Relaxes", "never", "it is declared unitary") : tile("Half-life", spoken(role.half_life), "once its inputs’ holds end"),
    scores && against("Brier score, lower is better", scores.brier, scores.persistence_brier),
    scores && against("AUC, higher is better", scores.auc, scores.persistence_auc),
  ];
}

function feedFacts({ feed, drives }) {
  const { explanation: told, scores: { value, uncertainty } } = feed;
  const drops = dropsOf(feed.dropped), leaning = ({ feed: name, weight }) => element("", linkTo(name), ` explains ${percent(weight)}`);
  const rivals = Object.entries(feed.challengers ?? {});
  return facts([
    told.class && ["Class", `${told.class}, with probability ${percent(told.class_probabilities[told.class])}`],
    told.confidence_half_life != null && ["Confidence halves", told.confidence_half_life > 365 * DAY ? "not within a year of silence" : told.confidence_half_life ? `in ${spoken(told.confidence_half_life)} of silence` : "at once"],
    told.surprise_bits != null && ["Last surprise", `${fixed(told.surprise_bits, 1)} bits`],
    told.changed_at != null && ["Level last changed", moment(told.changed_at)],
    feed.role && ["As a role", `z ${signed(feed.role.z)}`],
    feed.role?.suggested_rearm != null && ["Its OFFs", `come ${spoken(feed.role.suggested_rearm)} after each ON. If that is a timeout, declare rearm = true.`],
    feed.counter && ["Counted", `${figure(feed.counter.increase)}, over ${counted(feed.counter.resets, "reset")}`],
    feed.group && ["Group", nameOf(feed.group.name), !feed.group.leans_on.length && ", with no neighbour that helps so far", feed.group.leans_on.map(leaning)],
    ["Readings", number(feed.readings), drops && `; dropped: ${drops}`],
    value.rmse_ratio != null && ["RMSE", `${fixed(value.rmse_ratio)} of persistence’s`],
    uncertainty.width_ratio != null && ["Interval width", `${fixed(uncertainty.width_ratio)} of persistence’s, which holds ${percent(uncertainty.persistence_coverage)}`],
    ...rivals.map(([name, rival]) => [nameOf(name), `error ${fixed(rival.mae_ratio)} of persistence’s; ours is ${fixed(rival.model_mae_ratio)}`]),
    drives.length && ["Roles", links(drives)],
  ]);
}

function roleFacts({ role }) {
  return facts([
    ["Kind", role.kind],
    ["Inputs", links(role.feeds)],
    ["Readings", number(role.readings)],
    role.reference != null && ["Reference", linkTo(role.reference), role.scores && `, scored on ${counted(role.scores.scored, "reading")}`],
  ]);
}

function unheardFacts({ unheard, drives }) {
  return facts([["Readings", "none"], dropsOf(unheard.dropped) && ["Dropped", dropsOf(unheard.dropped)], drives.length && ["Roles", links(drives)]]);
}

function summaryOf({ feed, role, unheard, absent, partial, sketched }) {
  if (sketched) return sketched;
  if (unheard) return `${role ? `A ${role.kind} role. ` : ""}It has had ${whyUnheard(unheard, role)}.${unheard.dropped.not_a_number ? " Only numbers and on/off words are tracked." : ""}`;
  if (feed) return `${capitalised(localised(feed.explanation.hypothesis))}.`;
  return role ? `A ${role.kind} role.` : partial ? absent : `No feed has this name. ${absent}`;
}

function alertBanners({ name, alerts, raised, failing_source, time }) {
  const own = byUrgency(alerts).map(({ alert, message, cause, cause_message }) => {
    const episode = raised.find((each) => each.active && each.alert === alert);
    const outage = cause_message && element("p.note", localised(cause_message), " ", link(outageAddress(cause), "See the outage"));
    const standing = episode && element("p.note", `Raised ${ago(episode.began, time)}, ${briefMoment(episode.began)}. `, whyMuted(episode));
    return banner(toneOf(alert, isMuted(episode)), alert, [element("p", message && evidence(name, { alert, message })), outage, standing], episode && acknowledgeButton(episode));
  });
  return [failing_source && banner("warn", "source down", `Its source, ${printable(failing_source)}, is down, so this feed cannot be heard.`), ...own];
}

// As much of a feed's page as its row in the fleet can give.
function sketchOf(row, time, raised = []) {
  const { name, spark, on_off, unheard, failing_source } = row, none = [[], [], []];
  const alerts = row.alerts.map((alert) => ({ alert, message: raised.find((each) => each.active && each.alert === alert)?.message }));
  const trace = spark && { times: spark[0], values: spark[1], forecasts: none, silence: [], beliefs: none, means: [] };
  return { name, time, row, on_off, unheard, failing_source, alerts, raised, trace, limits: [], drives: [] };
}

function sketchTiles({ row, on_off, time }) {
  if (!row.spark) return !row.unheard && tile("Belief now", `z ${signed(row.z)}`, `heard ${ago(row.last_time, time)}`);
  const against = (label, ratio) => tile(label, standing(ratio), "against persistence", verdict(ratio));
  const left = row.drain && timeLeftTile(row.drain);
  return [...beliefTiles(row, on_off, time), left, against("Value", row.mae_ratio), against("Uncertainty", row.pinball_ratio), tile("Coverage", percent(row.coverage), "90% is promised")];
}

function feedView() {
  const name = asked("feed"), title = element(".title.split", element("", backLink(), element("h1", nameOf(name))));
  const alerts = element(".alerts"), tiles = element(".tiles"), scores = element(".tiles.three"), about = element(".pair");
  const plot = plotBox("large", "Readings and belief"), hint = element("p.note"), spans = element(".chips");
  const belief = having(element("section.card", element(".tools.hinted", hint, spans), plot), { hidden: true });
  const calibration = calibrationCards();
  calibration.root.hidden = true;
  spans.addEventListener("click", () => (plot.zoom = null));

  function showPlot(detail) {
    const { role, on_off, trace, runway, row } = detail, kept = trace.times.length;
    const fitting = fittingCount(detail, SPANS[role || on_off || plot.clientWidth < 600 ? 0 : 1]);
    const offered = SPANS.filter((_, place) => !place || SPANS[place - 1] < kept);
    const count = Math.min(Number(asked("last")) > 1 ? asked("last") : SPANS.find((size) => size >= fitting) ?? Infinity, offered.at(-1));
    fill(spans, offered.length > 1 && offered.map((size) => choice("chip", `last ${number(Math.min(size, kept))}`, { last: size }, { ariaPressed: size === count })));
    fill(hint, row ? "Dots are readings." : HINTS[role ? "role" : on_off ? "onOff" : "number"], runway && recentPart(detail, count).running && HINTS.runway);
    drawBelief(plot, detail, count);
  }

  function show(detail) {
    document.title = `${printable(name)} · stalewise`;
    const { feed, role, row, trace, unheard, similar, raised } = detail, known = Boolean(raised);
    const offers = { Silence: "silence", Rename: feed && "rename", Reset: !unheard && "reset", Forget: "forget" };
    const tools = known && !row && element(".chips", Object.entries(offers).map(([text, action]) => action && actionButton(text, action, name)));
    fill(title, element("", backLink(), element("h1", nameOf(name)), element("p.lead", summaryOf(detail)), similar?.length && element("p.lead", "Did you mean ", links(similar), "?")), tools);
    fill(alerts, known && alertBanners(detail));
    fill(tiles, row ? sketchTiles(detail) : feed ? [...beliefTiles(feed, detail.on_off, detail.time), ...(feed.drain ? drainTiles(feed.drain) : [])] : role && !unheard && roleTiles(detail));
    fill(scores, feed && scoreTiles(feed.scores));
    belief.hidden = !trace?.times.length;
    if (!belief.hidden) showPlot(detail);
    const older = detail.ever_raised > raised?.length && link(`#alerts&search=${encodeURIComponent(name)}`, `All ${number(detail.ever_raised)}`);
    fill(about, known && [
      !row && card("What is known", "", element("dl", role ? roleFacts(detail) : feed ? feedFacts(detail) : unheardFacts(detail))),
      (!row || raised.length > 0) && card("Alerts raised", raised.length ? older : "None.", element("ul.past", raised.map((each) => alertEntry(each, detail.time, false)))),
    ]);
    calibration.update(feed?.scores ?? {});
  }

  // For when the service does not answer.
  function standIn() {
    const fleet = lastKnown.get("fleet")?.data, row = fleet?.rows.find((each) => each.name === name);
    const sketched = "Only what the list last said of it is known.";
    return fleet?.cards.find((each) => each.name === name) ?? (row && { ...sketchOf(row, fleet.time), sketched });
  }

  return { root: [title, alerts, tiles, belief, scores, calibration.root, about], load: () => source.feed(name), show, standIn };
}
