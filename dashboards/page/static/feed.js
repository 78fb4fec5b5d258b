// One feed or role: its alerts, its belief through time, and whether to trust it.

const SPANS = [60, 250, 1024];
const HINTS = {
  number: "Dots are readings. The band is the 90% interval, which widens until a reading comes.",
  onOff: "Dots are readings. The dashed line is the probability of ON through the present silence.",
  role: "Dots are the inputs’ readings, for and against. The line is z, retraced at the present half-life and holds.",
};

function feedTiles({ feed, on_off, time }) {
  const { mean, q05, q95 } = feed.belief;
  const last = `last reading ${reading(feed.last_value, on_off)}, ${ago(feed.last_time, time)}`;
  return [tile("Belief now", on_off ? `${percent(mean)} on` : interval(q05, q95), last), ...scoreTiles(feed.scores)];
}

function drainTiles({ burn_rate, limit, time_to_limit, top_ups }) {
  const [mean, low, high] = ["mean", "q05", "q95"].map((key) => 86400 * burn_rate[key]);
  return [
    time_to_limit && tile("If nobody tops up", capitalised(runsOut({ limit, time_to_limit })), "a 90% interval"),
    tile("Burn rate", `${figure(mean, high - low)} a day`, `90% interval ${interval(low, high)}`),
    top_ups && tile("Usual top-up", interval(top_ups.from, top_ups.to), `${number(top_ups.count)} seen`),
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

const links = (names) => names.flatMap((name, place) => [place && ", ", linkTo(name)]);

function feedFacts({ feed, drives }) {
  const { explanation: told, scores: { value, uncertainty } } = feed;
  const drops = Object.entries(feed.dropped).map(([reason, count]) => `, ${number(count)} dropped as ${reason}`);
  const rivals = Object.entries(feed.challengers ?? {});
  return facts([
    told.class && ["Class", `${told.class}, with probability ${percent(told.class_probabilities[told.class])}`],
    told.confidence_half_life != null && ["Confidence halves", told.confidence_half_life ? `in ${spoken(told.confidence_half_life)} of silence` : "at once"],
    told.surprise_bits != null && ["Last surprise", `${fixed(told.surprise_bits, 1)} bits`],
    told.changed_at != null && ["Level last changed", moment(told.changed_at)],
    feed.role && ["As a role", `z ${signed(feed.role.z)}`],
    feed.role?.suggested_rearm != null && ["Its OFFs", `come ${spoken(feed.role.suggested_rearm)} after each ON. If that is a timeout, declare rearm = true.`],
    feed.counter && ["Counted", `${figure(feed.counter.increase)}, over ${counted(feed.counter.resets, "reset")}`],
    ["Readings", `${number(feed.readings)}${drops.join("")}`],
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

function feedView(source, refresh, name) {
  const title = element(".title"), alerts = element(".alerts"), tiles = element(".tiles"), drain = element(".tiles.three"), about = element(".pair");
  const plot = plotBox("large", "Readings and belief"), hint = element("p.note"), spans = element(".chips");
  const belief = having(element("section.card", element(".tools", hint, spans), plot), { hidden: true });
  const calibration = calibrationCards();
  calibration.root.hidden = true;
  let span;
  spans.addEventListener("click", ({ target }) => target.value && refresh((span = Number(target.value))));

  function show(detail) {
    document.title = `${printable(name)} · stalewise`;
    const { feed, role, trace, absent, similar, alerts: active = [] } = detail ?? {};
    const summary = feed ? `${capitalised(feed.explanation.hypothesis)}.` : role ? `A ${role.kind} role.` : absent ? `No feed has this name. ${absent}` : "Nothing has been heard under this name.";
    fill(title, backLink(), element("h1", nameOf(name)), element("p.lead", summary), similar?.length && element("p.lead", "Did you mean ", links(similar), "?"));
    fill(alerts, active.map(({ alert, message }) => banner(toneOf(alert), alert, evidence(name, message))));
    fill(tiles, feed ? feedTiles(detail) : role && roleTiles(detail));
    drain.hidden = !feed?.drain;
    fill(drain, feed?.drain && drainTiles(feed.drain));
    belief.hidden = !trace?.times.length;
    if (!belief.hidden) {
      span ??= SPANS[role || detail.on_off || plot.clientWidth < 600 ? 0 : 1];
      const kept = trace.times.length, offered = SPANS.filter((_, place) => !place || SPANS[place - 1] < kept);
      const button = (size) => having(element("button.chip", `last ${number(Math.min(size, kept))}`), { value: size, ariaPressed: size === Math.min(span, offered.at(-1)) });
      fill(spans, offered.length > 1 && offered.map(button));
      fill(hint, HINTS[role ? "role" : detail.on_off ? "onOff" : "number"]);
      drawBelief(plot, detail, span);
    }
    const raised = detail?.raised?.map(({ time, alert, message }) => element("li", badge(alert), element("time", moment(time)), element("p.note", evidence(name, message))));
    fill(about, (feed || role) && [
      card("What is known", "", element("dl", feed ? feedFacts(detail) : roleFacts(detail))),
      card("Alerts raised", !raised.length && "None.", element("ul", raised)),
    ]);
    calibration.update(feed?.scores ?? {});
  }

  return { root: [title, alerts, drain, tiles, belief, calibration.root, about], load: () => source.feed(name), show };
}
