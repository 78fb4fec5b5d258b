// What an operator can do from the page. Each action asks first, in a dialog.

// A click on it calls ACTIONS[action] with `subject`. A report has no actions.
function actionButton(text, action, subject) {
  const button = element("button.small", text);
  having(button.dataset, { action, subject: JSON.stringify(subject) });
  return source.live && button;
}

let outcomeTimer;

function tellOutcome(text) {
  const outcome = having(document.getElementById("outcome"), { textContent: printable(text) });
  clearTimeout(outcomeTimer);
  outcomeTimer = setTimeout(() => outcome.replaceChildren(), 10000);
}

function field(label, name, properties, note) {
  const input = having(element("input"), { name, autocomplete: "off", ...properties });
  return properties.type === "checkbox" ? element("label.inline", input, label) : element("label", label, input, note && element("span.note", note));
}

function menu(label, name, options) {
  return element("label", label, having(element("select", options.map(([value, text]) => having(element("option", text), { value }))), { name }));
}

// `act` takes the fields' values, and gives what to tell the operator. A refusal stays in the dialog.
function confirmed({ title, note, fields = [], verb, tone = "", act }) {
  const refusal = having(element("p.bad"), { role: "alert" }), cancel = having(element("button", "Cancel"), { type: "button" });
  const submit = element(`button.primary.${tone}`, verb);
  const form = element("form", element("h2", title), element("p.note", note), fields, refusal, element(".buttons", cancel, submit));
  const dialog = element("dialog", form);
  cancel.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    submit.ariaDisabled = true;
    try {
      tellOutcome(await act(Object.fromEntries(new FormData(form))));
      dialog.close();
    } catch (error) {
      refusal.textContent = error instanceof Refused || error instanceof TokenNeeded ? localised(error.message) : "The service did not answer, so this may or may not have been done.";
    }
    submit.ariaDisabled = null;
    refresh();
  });
  document.body.append(dialog);
  dialog.showModal();
}

const commentField = () => field("Comment", "comment", { maxLength: 1000, placeholder: "optional" });
const edit = (method, path, name, body) => source.call(method, `page/feed${path}`, { query: { name }, body, patience: 120000 });
const withNotes = (done, { notes }) => [done, ...notes].join(" ");

async function addSilence({ feeds, alert, length, from, every, comment }) {
  const body = { feeds, for: length, comment, ...(alert && { alerts: [alert] }), ...(from && { from: new Date(from) / 1000 }), ...(every && { every, zone: ZONE }) };
  const made = await source.call("POST", "silences", { body });
  const matches = made.matches ? `It matches ${counted(made.matches, "feed")}.` : "No feed matches it so far.";
  return `${made.feeds} is silenced ${made.active ? "" : `from ${briefMoment(made.from)} `}until ${briefMoment(made.until)}. ${matches}`;
}

const ACTIONS = {
  silence: (pattern) =>
    confirmed({
      title: "Silence alerts",
      note: "They are still raised and listed, but notify nobody.",
      fields: [
        field("Feeds", "feeds", { value: pattern, required: true, maxLength: 256, placeholder: "cellar/*" }, "* stands for any text, and ? for one character."),
        element(".halves", field("For", "length", { value: "2h", required: true }, "Such as 30m, 2h or 7d."), menu("Alerts", "alert", [["", "all"], ...Object.keys(SEVERITIES).map((kind) => [kind, kind])])),
        element(".halves", field("Starting", "from", { type: "datetime-local" }, "Leave it empty to start now."), menu("Repeats", "every", [["", "never"], ["1d", "every day"], ["7d", "every week"]])),
        commentField(),
      ],
      verb: "Silence",
      act: addSilence,
    }),
  lift: ({ id, feeds }) =>
    confirmed({
      title: ["Lift the silence of ", nameOf(feeds), "?"],
      note: "Their alerts will notify again.",
      verb: "Lift",
      act: () => source.call("DELETE", `silences/${encodeURIComponent(id)}`).then(() => "The silence is lifted."),
    }),
  acknowledge: ({ id, what }) =>
    confirmed({
      title: `Acknowledge ${printable(what)}`,
      note: "It notifies nobody until it has cleared, and neither do other alerts of the same outage.",
      fields: [commentField()],
      verb: "Acknowledge",
      act: (body) => source.call("POST", `alerts/${id}/acknowledge`, { body }).then(() => "Acknowledged."),
    }),
  withdraw: ({ id, what }) =>
    confirmed({
      title: `Withdraw the acknowledgement of ${printable(what)}?`,
      note: "It will need attention again.",
      verb: "Withdraw",
      act: () => source.call("DELETE", `alerts/${id}/acknowledge`).then(() => "The acknowledgement is withdrawn."),
    }),
  rename: (name) =>
    confirmed({
      title: ["Rename ", nameOf(name)],
      note: "It keeps what it has learned, its plot and its past alerts.",
      fields: [field("New name", "to", { value: name, required: true, maxLength: 256 }), field("Merge with the feed of that name, if there is one", "merge", { type: "checkbox" })],
      verb: "Rename",
      async act({ to, merge }) {
        const renamed = await edit("POST", "/rename", name, { to, merge: Boolean(merge) });
        location.replace(feedAddress(renamed.to));
        return withNotes(`Renamed to ${renamed.to}.`, renamed);
      },
    }),
  reset: (name) =>
    confirmed({
      title: ["Reset ", nameOf(name), "?"],
      note: "It loses what it has learned and its plot, and starts afresh with its next reading. A balance and past alerts are kept. This cannot be undone.",
      verb: "Reset",
      tone: "danger",
      act: async () => withNotes(`${name} starts afresh with its next reading.`, await edit("POST", "/reset", name, {})),
    }),
  forget: (name) =>
    confirmed({
      title: ["Forget ", nameOf(name), "?"],
      note: "What it has learned, its plot, its past alerts and any balance are removed. This cannot be undone.",
      verb: "Forget",
      tone: "danger",
      async act() {
        const forgotten = await edit("DELETE", "", name);
        location.replace(lastPlace("fleet").address);
        return withNotes(`${name} is forgotten.`, forgotten);
      },
    }),
};

// For an alert from the history. A notice notifies nobody in any case.
function acknowledgeButton({ id, feed, alert, feeds, active, acknowledged }) {
  const subject = { id, what: feeds > 1 ? "this outage" : `${alert} on ${feed}` };
  return active && SEVERITIES[alert] !== "notice" && (acknowledged ? actionButton("Withdraw", "withdraw", subject) : actionButton("Acknowledge", "acknowledge", subject));
}
