// Where the views get their data: the service, or the report's own copy.

class TokenNeeded extends Error {}

function liveSource() {
  async function ask(path, query) {
    const token = sessionStorage.getItem("token");
    const answer = await fetch(`${path}?${new URLSearchParams(query)}`, {
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      signal: AbortSignal.timeout(30000),
    });
    if (answer.status === 401) throw new TokenNeeded();
    if (!answer.ok) throw new Error(`The service answered ${answer.status}`);
    return answer.json();
  }
  return {
    live: true,
    opens: () => true,
    fleet: (query) => ask("page/fleet", query),
    feed: (name) => ask("page/feed", { name }),
    advice: () => ask("advice", { top: 25 }),
  };
}

const named = (rows, search) => rows.filter((row) => row.name.toLowerCase().includes(search.toLowerCase()));

function savedSource({ fleet, feeds = [], advice, sweep, notes }) {
  const details = new Map(feeds.map((detail) => [detail.name, detail]));
  return {
    live: false,
    sweep,
    notes,
    holds: fleet?.found > details.size && `This report lists the worst ${number(fleet.rows.length)} of ${number(fleet.found)}, and has plots for the worst ${details.size}.`,
    opens: (name) => details.has(name),
    feed: async (name) => details.get(name),
    advice: async () => advice,
    async fleet({ search, alert, first }) {
      const found = named(fleet.rows, search).filter((row) => !alert || row.alerts.includes(alert));
      return { ...fleet, found: found.length, rows: found.slice(first, first + fleet.at_once) };
    },
  };
}
