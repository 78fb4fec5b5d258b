// Shows the view that the address names, and keeps it current.

const PAUSE = 2000; // milliseconds between updates
const saved = document.getElementById("saved");
const source = saved ? savedSource(JSON.parse(saved.textContent)) : liveSource();
const main = document.querySelector("main"), statusLine = document.getElementById("status");
let view, timer, loading = false, wanted = false;

function setStatus(tone, text) {
  having(statusLine, { className: tone, textContent: text });
}

function mount(...nodes) {
  for (const plot of main.querySelectorAll(".js-plotly-plot")) Plotly.purge(plot);
  main.replaceChildren(...nodes.filter(Boolean));
}

function askForToken() {
  const input = having(element("input"), { type: "password", autocomplete: "current-password", required: true, pattern: "\\s*[!-~]+\\s*", ariaLabel: "Token" });
  const note = sessionStorage.getItem("token") ? element("p.bad", "That token was refused.") : element("p.note", "Enter its STALEWISE_TOKEN. Only this tab keeps it.");
  const form = element("form.card", element("h1", "This service needs a token"), note, element(".tools", input, element("button", "Open")));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    sessionStorage.setItem("token", input.value.trim());
    route();
  });
  view = null;
  setStatus("", "");
  mount(form);
  input.focus();
}

// One request at a time, and never for more than a tenth of the service's time.
async function refresh() {
  clearTimeout(timer);
  wanted = loading;
  if (loading || !view) return;
  const asked = view, began = performance.now();
  let data, failure;
  loading = true;
  await asked.load().then((loaded) => (data = loaded), (error) => (failure = error));
  loading = false;
  if (failure instanceof TokenNeeded) return askForToken();
  if (wanted) return refresh();
  if (source.live) timer = setTimeout(() => document.hidden || refresh(), Math.min(Math.max(PAUSE, 10 * (performance.now() - began)), 30000));
  main.classList.toggle("outdated", Boolean(failure));
  if (failure) return setStatus("lost", "No answer. Trying again…");
  const behind = Date.now() / 1000 - data?.time;
  if (!source.live) setStatus("", data?.time ? `Report as of ${moment(data.time)}` : "Report");
  else if (behind > 120) setStatus("behind", `As of ${moment(data.time)}`);
  else setStatus("live", "Live");
  asked.show(data);
}

function route() {
  const name = new URLSearchParams(location.hash.slice(1)).get("feed");
  const advising = location.hash === "#advice";
  view = (source.sweep ? sweepView : advising ? adviceView : name === null ? fleetView : feedView)(source, refresh, name);
  const tabs = document.querySelector("nav");
  tabs.hidden = Boolean(source.sweep);
  [...tabs.children].forEach((tab, place) => (tab.ariaCurrent = place === Number(advising) ? "page" : null));
  mount(...view.root);
  scrollTo(0, 0);
  refresh();
}

addEventListener("hashchange", route);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refresh);
addEventListener("keydown", (event) => {
  const search = main.querySelector("[type=search]");
  if (event.key !== "/" || !search || event.target === search) return;
  event.preventDefault();
  search.focus();
});
route();
