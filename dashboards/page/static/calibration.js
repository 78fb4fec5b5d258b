// Whether the intervals can be trusted.

function drawShares(box, x, y, text, promised, top, opacity = 1) {
  const bars = { type: "bar", x, y, hovertext: text, hoverinfo: "text", marker: { color: colour("bar"), cornerradius: 3, opacity } };
  const xaxis = { type: "category", tickangle: 0 };
  return draw(box, [bars], { xaxis, yaxis: { tickformat: ".0%", range: [0, top] }, bargap: 0.18, shapes: [level(promised, "text")] });
}

// The PIT histogram and coverage by gap, for one feed or for all.
function calibrationCards() {
  const pit = plotBox("small", "PIT histogram"), gaps = plotBox("small", "Coverage by gap");
  const ages = element(""), ahead = card("Further ahead", "The outlook, scored when its time came, against persistence at the same age.", ages);
  const root = element(
    ".pair.thirds",
    card("Where readings fall in their forecast", "The PIT histogram, by tenth. Flat is right; tall ends mean too sure.", pit),
    card("Coverage by gap", "How often the 90% interval held, by the silence before. Pale bars rest on few readings.", gaps),
    ahead,
  );
  function update({ scored, uncertainty, by_age }) {
    root.hidden = !scored;
    if (!scored) return;
    const aged = Object.entries(by_age).map(([age, its]) => [AGES[age], standing(its.loss_ratio), percent(its.coverage), number(its.scored)]);
    ahead.hidden = !aged.length;
    fill(ages, table([["Ahead", ""], ["Loss", ""], ["Coverage", "number"], ["Scored", "number"]], aged));
    const shares = uncertainty.pit, bins = Object.entries(uncertainty.coverage_by_gap);
    drawShares(pit, shares.map((_, tenth) => `${tenth + 1}`), shares, shares.map((share) => `${fixed(100 * share, 1)}% of readings`), 0.1, 1.05 * Math.max(0.2, ...shares));
    const names = bins.map(([gap]) => (gap === "longer" ? gap : `≤${gap}`));
    const hover = bins.map(([, bin]) => `${percent(bin.coverage)} of ${counted(bin.scored, "reading")}`);
    drawShares(gaps, names, bins.map(([, bin]) => bin.coverage), hover, 0.9, 1.02, bins.map(([, bin]) => (bin.scored < 20 ? 0.35 : 1)));
  }
  return { root, update };
}
