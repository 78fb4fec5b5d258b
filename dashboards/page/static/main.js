// Shows the view that the address names, and keeps it current.

const PAUSE = 2000; // milliseconds between updates
const PATIENCE = 4000; // for the service to say that it is there
const SLOW = 8000; // for a view's data, after which what is shown is marked as old
const MOST_KNOWN = 20;
const VIEWS = { fleet: fleetView, feed: feedView, alerts: alertsView, advice: adviceView };
const saved = document.getElementById("saved");
const source = saved ? savedSource(JSON.parse(saved.textContent)) : liveSource();
const main = document.querySelector("main"), statusLine = document.getElementById("status"), troubles = document.getElementById("troubles");
const lastKnown = new Map(); // the latest data of the views lately seen
let view, timer, loadingSince = null, wanted = false, health = {}, silent = false;

function mount(...nodes) {
  purgePlots(main);
  main.replaceChildren(...nodes.filter(Boolean));
}

function askForToken() {
  if (!view) return;
  const input = having(element("input"), { type: "password", autocomplete: "current-password", required: true, pattern: "\\s*[!-~]+\\s*", ariaLabel: "Token" });
  const note = tabStorage.token ? element("p.bad", "That token was refused.") : element("p.note", "Enter its STALEWISE_TOKEN. Only this tab keeps it.");
  const form = element("form.card", element("h1", "This service needs a token"), note, element(".tools", input, element("button", "Open")));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    tabStorage.token = input.value.trim();
    route();
  });
  [view, health, silent] = [null, {}, false];
  lastKnown.clear();
  showStatus();
  mount(form);
  input.focus();
}

// The position is restored once the view has its height.
function present(data, at) {
  view.show(data);
  having(view, { shownAt: at, time: data.time });
  if (view.scroll != null) scrollTo(0, view.scroll);
  view.scroll = null;
}

function whyOutdated() {
  if (view.failure instanceof Refused) return `The service refuses: ${view.failure.message}`;
  if (silent || view.failure) return "The service does not answer.";
  return loadingSince !== null && performance.now() - loadingSince > SLOW && "The service is busy, and slow to answer.";
}

// What is wrong with the service itself, which no feed's alert would tell, on every view.
function showStatus() {
  const outdated = view && whyOutdated(), { down = [], state_failing } = health;
  if (outdated && !view.shownAt) {
    const known = lastKnown.get(view.key), data = known?.data ?? view.standIn?.();
    if (data) present(data, (known ?? lastKnown.get("fleet")).at);
  }
  main.classList.toggle("outdated", Boolean(outdated));
  const age = view?.shownAt ? ` This is what it said on ${dated(view.shownAt, DATE, CLOCK, SECONDS)}.` : "";
  fill(troubles, outdated ? banner("bad", "not live", `${outdated}${age} Trying again…`) : [
    state_failing && banner("bad", "state", "The state cannot be written. The service’s log says why."),
    down.length && banner("bad", "down", `${listed(down, 5)} ${down.length === 1 ? "is" : "are"} failing, or not yet connected. The service’s log says why.`),
  ]);
  troubles.classList.toggle("pinned", Boolean(outdated));
  const [className, text] = !source.live ? ["", `Report on ${listed(source.inputs, 2)}${view.time ? `, as of ${moment(view.time)}` : ""}`]
    : outdated ? ["lost", "No answer"]
    : !view?.shownAt ? ["", ""]
    : view.shownAt - view.time > 120 ? ["behind", `As of ${moment(view.time)}`]
    : ["live", "Live"];
  fill(having(statusLine, { className }), text);
}

// One request at a time, and never for more than a tenth of the service's time.
async function refresh() {
  clearTimeout(timer);
  wanted = loadingSince !== null;
  if (wanted || !view) return;
  const loaded = view, address = ownAddress(), began = (loadingSince = performance.now());
  const data = await loaded.load().then((answer) => ((loaded.failure = null), answer), (error) => void (loaded.failure = error));
  loadingSince = null;
  if (wanted || loaded !== view) return refresh();
  if (view.failure instanceof TokenNeeded) return askForToken();
  if (source.live) timer = setTimeout(() => document.hidden || refresh(), data ? Math.min(Math.max(PAUSE, 10 * (performance.now() - began)), 30000) : PAUSE);
  if (data) {
    if (data.query && data.first !== Number(asked("first"))) rewriteAddress({ first: data.first });
    lastKnown.delete(view.key);
    lastKnown.set(view.key, { data, address, at: Date.now() / 1000 });
    if (lastKnown.size > MOST_KNOWN) lastKnown.delete([...lastKnown.keys()].find((key) => key !== "fleet"));
    present(data, Date.now() / 1000);
  }
  showStatus();
}

// A large fleet is asked for seldom, so whether the service is there is asked apart.
async function checkHealth() {
  if (view && !document.hidden) {
    const wasSilent = silent;
    await source.status(PATIENCE).then((answer) => ([health, silent] = [answer, false]), (error) => (silent = !(error instanceof TokenNeeded)));
    if (wasSilent && !silent) refresh();
    showStatus();
  }
  setTimeout(checkHealth, PAUSE);
}

function route() {
  const name = viewName(), address = ownAddress(), place = lastPlace(name), key = name === "feed" ? `feed ${asked("feed")}` : name;
  view = having((source.sweep ? sweepView : VIEWS[name])(), { key, scroll: place.address === address && (name !== "feed" || !view) ? place.scroll : 0 });
  const tabs = having(document.querySelector("nav"), { hidden: Boolean(source.sweep) });
  for (const tab of tabs.children) tab.ariaCurrent = tab.hash.slice(1) === (["alerts", "advice"].includes(name) ? name : "") ? "page" : null;
  mount(...view.root);
  scrollTo(0, 0);
  const known = lastKnown.get(key);
  if (known?.address === address && Date.now() / 1000 - known.at < 60) present(known.data, known.at);
  showStatus();
  refresh();
}

history.scrollRestoration = "manual";
addEventListener("hashchange", route);
// On the way to another view the page scrolls too, and that is not the reader's doing.
const isSettled = () => view && view.scroll === null && view.key.split(" ")[0] === viewName();
addEventListener("scroll", () => isSettled() && keepPlace());
document.addEventListener("visibilitychange", () => document.hidden || refresh());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refresh);
main.addEventListener("click", ({ target }) => {
  const button = target.closest("button:not([aria-disabled=true])"), { ask: change, action, subject } = button?.dataset ?? {};
  if (isSettled()) keepPlace();
  if (change) ask(JSON.parse(change));
  if (action) ACTIONS[action](JSON.parse(subject));
});
addEventListener("keydown", (event) => {
  const search = main.querySelector("[type=search]");
  if (event.key !== "/" || !search || event.target.closest("input, dialog")) return;
  event.preventDefault();
  search.focus();
});
if (!source.sweep) document.querySelector("footer").textContent = `Times are in your browser’s zone, ${ZONE}.`;
route();
if (source.live) checkHealth();
