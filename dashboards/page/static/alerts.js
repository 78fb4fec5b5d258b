// Alerts past and present, with each outage as one, and the silences that mute them.

const isMuted = (episode) => Boolean(episode?.active && (episode.acknowledged || episode.silenced));
const outageAddress = (cause) => `#alerts&cause=${encodeURIComponent(cause)}`;

function whyMuted({ acknowledged, comment, silenced }) {
  const seen = acknowledged && `Acknowledged ${briefMoment(acknowledged)}${comment ? `: ${printable(comment)}` : "."}`;
  return [seen, silenced && "A silence covers it."].filter(Boolean).join(" ");
}

function lasted({ began, ended, reason }, now) {
  if (ended == null) return `since ${briefMoment(began)} (${spoken(now - began)})`;
  return `${briefMoment(began)} to ${briefMoment(ended)} (${spoken(ended - began)}${reason === "cleared" ? "" : `, ${reason}`})`;
}

// An entry of a list. On its feed's own page it is not `named`.
function alertEntry(episode, now, named = true) {
  const { feed, alert, feeds, active_feeds, active, cause } = episode, outage = feeds > 1;
  const tone = active ? toneOf(alert, isMuted(episode)) : "muted";
  const who = outage ? link(outageAddress(cause), counted(feeds, "feed")) : source.opens(feed) ? linkTo(feed) : nameOf(feed);
  const still = outage && active && active_feeds < feeds ? ` Still silent: ${number(active_feeds)}.` : "";
  const told = outage && episode.cause_message ? localised(episode.cause_message) : evidence(feed, episode);
  return element(
    `li.entry.${active ? "active" : "ended"}`,
    element(".badged", named && element("b", who), element(`span.badge.${tone}`, outage ? "outage" : alert), element("time", lasted(episode, now))),
    element("p.note", told, still),
    element("p.note.why", whyMuted(episode)),
    named && acknowledgeButton(episode),
  );
}

function silenceEntry({ id, feeds, alerts, active, from, until, every, zone, comment }) {
  const repeats = every && `every ${{ [DAY]: "day", [7 * DAY]: "week" }[every] ?? spoken(every)}${zone === ZONE ? "" : ` by ${zone}’s clock`}, `;
  const when = active ? `until ${briefMoment(until)}` : `${every ? "next " : ""}${briefMoment(from)} to ${briefMoment(until)}`;
  return element(
    "li.entry",
    element(".badged", element("b", nameOf(feeds)), element(`span.badge.${active ? "warn" : "muted"}`, active ? "silenced" : "planned"), element("time", repeats, when)),
    element("p.note", alerts.length ? `Only ${alerts.join(", ")}. ` : "", printable(comment)),
    actionButton("Lift", "lift", { id, feeds }),
  );
}

function alertsView() {
  const title = element(".title"), silences = element("ul"), chips = element(".chips"), list = element(""), pages = element(".pager"), holds = element("");
  const heading = element(".tools", element("h2", "Silences and maintenance windows"), actionButton("New silence", "silence", ""));
  const cause = asked("cause");

  async function load() {
    const query = { search: asked("search"), state: asked("state"), cause, first: asked("first") };
    const [alerts, held] = await Promise.all([source.alerts(query), source.silences?.()]);
    return { ...alerts, query, silences: held };
  }

  function show(alerts) {
    const { query, rows, found } = alerts, outage = cause && rows.find((row) => row.cause_message);
    document.title = "Alerts · stalewise";
    const summary = `${counted(found, "alert")}${query.search || query.state ? " found" : ""}. The active come first${cause ? "" : ", and an outage counts as one"}. Each says what was seen when it was raised.`;
    fill(title, cause && having(link("#alerts", "← All alerts"), { className: "back" }), element("h1", cause ? "An outage" : "Alerts"), outage && element("p.lead", localised(outage.cause_message)), element("p.note", summary));
    fill(silences, alerts.silences?.map(silenceEntry));
    fill(chips, [["", "All"], ["active", "Active"], ["cleared", "Ended"]].map(([state, text]) => choice("chip", text, { state }, { ariaPressed: state === query.state })));
    fill(list, rows.length ? element("ul", rows.map((row) => alertEntry(row, alerts.time))) : element("p.empty", query.search || query.state || cause ? "No alert matches." : "No alert has been raised."));
    fill(pages, pager(alerts));
    fill(holds, alerts.holds && element("p.note.key", alerts.holds));
  }

  return { root: [title, source.live && !cause && element("section.card.list.silences", heading, silences), element("section.card.list.history", element(".tools", searchBox(), chips), list, pages, holds)], load, show };
}
