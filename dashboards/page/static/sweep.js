// The decay sweep, of all feeds pooled or of one.

const SWEEP_ROWS = 200;
const halfLife = (rate) => (rate == null ? "unidentifiable" : rate ? spoken(Math.LN2 / rate) : "never");

// The verdict has "or more" or "or less" after one that lies at an end of the rates tried.
const bestHalfLife = ({ verdict }, job) => verdict.match(`${job === "value" ? "value" : "confidence"} half-life ([^;]+)`)?.[1];

function drawRates(box, rates, score, best) {
  const x = rates.map(({ gamma }) => halfLife(gamma)), y = rates.map((rate) => rate[score]);
  const marker = { color: colour("accent"), size: rates.map(({ gamma }) => (gamma === best ? 13 : 6)) };
  const curve = line(x, y, {}, { mode: "lines+markers", marker, hoverinfo: "text", text: y.map((value) => fixed(value, 3)) });
  return draw(box, [curve], { xaxis: { type: "category", title: { text: "half-life of the fading", standoff: 8 } }, yaxis: { range: padded(extent([0, score === "value_rmse" ? 0 : 0.2, ...y])) } });
}

// Whether fading helps a job, and if not, why.
function findingOf(sweep, job) {
  const rate = sweep[`best_${job}_gamma`];
  if (sweep[`helps_${job}`]) return "helps";
  if (rate == null) return "unknown";
  return !rate ? "none" : sweep[`${job}_evidence`] >= sweep.needed_evidence ? "slight" : "luck";
}

const ANSWERS = { helps: "Yes", none: "No", slight: "Hardly", luck: "No", unknown: "Cannot tell" };

function reasonFor(sweep, job) {
  const rate = sweep[`best_${job}_gamma`], at = (gamma) => sweep.rates.find((each) => each.gamma === gamma);
  const finding = findingOf(sweep, job);
  if (finding === "unknown") return sweep.pairs ? "That takes gaps of different lengths, and readings that change." : "That takes more than one reading.";
  if (finding === "none") return "Every rate of fading does worse than none, or the same.";
  if (finding === "luck") return "The best rate of fading gains no more than luck would give.";
  const gain = job === "value" ? `cuts the error by ${number(100 * (1 - at(rate).value_rmse / at(0).value_rmse), { maximumSignificantDigits: 2 })}%` : `brings the link with the next change to ${fixed(at(rate).uncertainty_corr)}, from ${fixed(at(0).uncertainty_corr ?? 0)} with no fading`;
  const weight = finding === "helps" ? "That is more than luck would give." : "That is not luck, but too little to matter.";
  return `Fading by half every ${bestHalfLife(sweep, job) ?? halfLife(rate)} ${gain}. ${weight}`;
}

function counsel(sweep) {
  const [value, trust] = ["value", "uncertainty"].map((job) => bestHalfLife(sweep, job));
  if (!sweep.pairs) return "There is only one reading, so there is nothing to test.";
  const guess = value ? `Let the last reading fade, by half every ${value}` : "Keep the last reading as it is";
  return `${guess}${trust ? `${value ? ", and" : ", but"} trust it half as much after every ${trust}` : ""}.`;
}

function sweepView() {
  const { sweep, notes } = source, name = viewName() === "feed" ? asked("feed") : null;
  const own = sweep.feeds.find((feed) => feed.name === name), shown = own ?? sweep.pooled;
  const value = plotBox("small", "Value RMSE by rate"), uncertainty = plotBox("small", "Uncertainty correlation by rate"), list = element("");
  const answer = (question, job) => tile(question, ANSWERS[findingOf(shown, job)], reasonFor(shown, job), shown[`helps_${job}`] ? "good" : "");

  function show() {
    document.title = `${listed(source.inputs, 1)} · stalewise`;
    if (shown.pairs) {
      drawRates(value, shown.rates, "value_rmse", shown.best_value_gamma);
      drawRates(uncertainty, shown.rates, "uncertainty_corr", shown.best_uncertainty_gamma);
    }
    const matches = matcher(asked("search")), found = sweep.feeds.filter((feed) => matches(feed.name)), rows = found.slice(0, SWEEP_ROWS);
    const cells = (feed) => [linkTo(feed.name), number(feed.pairs + 1), counsel(feed)];
    const rest = rows.length < found.length && element("p.note.key", `${number(found.length - rows.length)} more match. Search to find them.`);
    fill(list, rows.length ? table([["Feed", "name"], ["Readings", "number.wide"], ["What to do in a silence", ""]], rows.map(cells)) : element("p.empty", "No feed matches."), rest);
  }

  const held = sweep.total > sweep.feeds.length && element("p.note.key", `This report holds the busiest ${number(sweep.feeds.length)} of ${counted(sweep.total, "feed")}.`);
  const about = `Many systems let a silent feed’s last reading fade toward neutral: the middle of its range, or zero. This tests that rule on ${counted(shown.pairs, "gap")} between readings${own ? "" : ` of ${counted(sweep.total, "feed")}`}. The half-life is the silence after which a reading has faded by half.`;
  const root = [
    element(".title", own && backLink(), element("h1", own ? nameOf(name) : "Should an old reading fade?"), element("p.lead.counsel", counsel(shown)), element("p.note", about)),
    element(".pair", answer("Does fading give a better guess of the next reading?", "value"), answer("Does fading tell how far to trust the last reading?", "uncertainty")),
    shown.pairs && element(
      ".pair",
      card("Error of the guess", "The typical miss (RMSE), where a feed’s range is 2. Lower is better, and the large dot is the best.", value),
      card("Link with the next change", "Whether more faded readings are followed by larger changes: 0 is no link, and 1 a perfect one.", uncertainty),
    ),
    !own && element("section.card.list", element(".tools", searchBox()), list, held),
    !own && notesCard(notes),
  ];
  return { root, load: async () => ({}), show };
}
