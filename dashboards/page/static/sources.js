// Where the views get their data: the service, or the report's own copy.

class TokenNeeded extends Error {}
class Refused extends Error {}

function liveSource() {
  async function call(method, path, { query = {}, body, patience = 30000 } = {}) {
    const answer = await fetch(`${path}?${new URLSearchParams(query)}`, {
      method,
      headers: { ...(tabStorage.token && { Authorization: `Bearer ${tabStorage.token}` }), ...(body && { "Content-Type": "application/json" }) },
      body: body && JSON.stringify(body),
      referrerPolicy: "same-origin", // with none, a browser may give "null" as the origin
      signal: AbortSignal.timeout(patience),
    });
    if (answer.status === 401) throw new TokenNeeded("The token was refused.");
    const content = await answer.json(); // a proxy's own page of errors fails here
    if (!answer.ok) throw new Refused(content.error);
    return content;
  }
  const get = (path, query) => call("GET", path, { query });
  return {
    live: true,
    call,
    opens: () => true,
    status: (patience) => call("GET", "page/status", { patience }),
    fleet: (query) => get("page/fleet", query),
    feed: (name) => get("page/feed", { name }),
    alerts: (query) => get("page/alerts", query),
    silences: async () => (await get("silences")).silences,
    advice: (top) => get("advice", { top }),
  };
}

const matcher = (search) => (name) => name.toLowerCase().includes(search.trim().normalize().toLowerCase());

function pageOf(rows, from, at_once) {
  const first = from < rows.length ? Number(from) : Math.floor(Math.max(rows.length - 1, 0) / at_once) * at_once;
  return { found: rows.length, first, at_once, rows: rows.slice(first, first + at_once) };
}

function savedSource({ fleet, feeds = [], advice, alerts, sweep, notes, inputs }) {
  const details = new Map(feeds.map((detail) => [detail.name, detail])), rows = new Map(fleet?.rows.map((row) => [row.name, row]));
  const episodes = alerts?.rows.flatMap((row) => row.members ?? [row]);
  const some = fleet?.total > rows.size && `This report holds ${number(rows.size)} of ${counted(fleet.total, "feed")}: the most urgent, and the ends of each column.`;

  function feed(name) {
    if (!rows.has(name)) return details.get(name) ?? { absent: some ? `${some} Replay it alone for a report of its own.` : "", partial: Boolean(some) };
    const raised = episodes.filter((each) => each.feed === name);
    return details.get(name) ?? { ...sketchOf(rows.get(name), fleet.time, raised), sketched: "This report holds only its last few readings. Replay it alone for its belief through time." };
  }

  function pastAlerts({ search = "", state, cause, first = 0 }, size = alerts.at_once) {
    const matches = matcher(search), from = cause ? episodes.filter((each) => each.cause === cause) : alerts.rows;
    const found = from.filter((row) => (row.members ?? [row]).some((each) => matches(each.feed) && (!state || each.active === (state === "active"))));
    return { ...pageOf(found, first, size), time: fleet.time, holds: alerts.found > alerts.rows.length && `This report holds the latest ${number(alerts.rows.length)} of ${counted(alerts.found, "alert")}.` };
  }

  return {
    live: false,
    sweep,
    notes,
    inputs,
    holds: some,
    opens: (name) => rows.has(name) || details.has(name),
    feed: async (name) => feed(name),
    alerts: async (query) => pastAlerts(query),
    advice: async () => advice,
    async fleet({ search, alert, sort, first }) {
      const matches = matcher(search), has = (row) => !alert || (alert === "unheard" ? row.unheard : row.alerts.includes(alert));
      const found = (fleet.orders[sort] ?? fleet.orders[""]).map((place) => fleet.rows[place]).filter((row) => matches(row.name) && has(row));
      return { ...fleet, ...pageOf(found, first, fleet.at_once), ended: { found: alerts.ended, rows: alerts.rows.filter((row) => !row.active).slice(0, 3) } };
    },
  };
}
