// The address holds all that a view asks for, so that a reload, Back and a shared link keep it.

const addressed = () => new URLSearchParams(location.hash.slice(1));
const asked = (key) => addressed().get(key) ?? "";
const viewName = () => ["feed", "alerts", "advice"].find((key) => addressed().has(key)) ?? "fleet";

// Browsers may refuse storage, as some do for a file.
const tabStorage = (() => {
  try {
    return sessionStorage ?? {};
  } catch {
    return {};
  }
})();

const lastPlace = (name) => JSON.parse(tabStorage[`place ${name}`] ?? '{"address": "#", "scroll": 0}');
const ownAddress = () => location.hash || "#";
const keepPlace = () => (tabStorage[`place ${viewName()}`] = JSON.stringify({ address: ownAddress(), scroll: scrollY }));

function rewriteAddress(change) {
  const query = addressed();
  for (const [key, value] of Object.entries(change)) value ? query.set(key, value) : query.delete(key);
  history.replaceState(null, "", `#${query}`.replace("#alerts=", "#alerts"));
  keepPlace();
}

// Any change but a turn of the page starts at the first page.
function ask(change) {
  rewriteAddress({ first: 0, ...change });
  refresh();
}
