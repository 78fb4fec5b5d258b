// Plots. No name is ever passed to the library, which would read it as markup.

const library = new Promise((ready) => {
  if (window.Plotly) ready();
  else document.getElementById("library").addEventListener("load", ready);
});
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const plotBox = (size, ariaLabel) => having(element(`.plot.${size}`), { role: "img", ariaLabel });
const touch = matchMedia("(pointer: coarse)");

// A card's width also changes when another comes or goes.
const resizing = new ResizeObserver((changes) => changes.forEach(({ target: box }) => box.clientWidth && box.clientWidth !== box.layout?.width && box.redraw()));

function purgePlots(within) {
  for (const plot of within.querySelectorAll(".js-plotly-plot")) {
    resizing.unobserve(plot);
    Plotly.purge(plot);
  }
}

// `redraw` is for a plot that depends on its width.
async function draw(box, traces, options, still = false, redraw = () => draw(box, traces, options, still)) {
  const { xaxis, yaxis, ...layout } = options;
  await library;
  if (!box.isConnected || (box.matches(":active") && box.data)) return; // a drag is under way
  const axis = { gridcolor: colour("grid"), zeroline: false, automargin: true, fixedrange: true, ticklabelstandoff: 5 };
  const font = { family: getComputedStyle(box).fontFamily, size: 11, color: colour("muted") };
  const whole = {
    font,
    width: box.clientWidth || undefined,
    height: box.clientHeight || undefined,
    margin: { l: 4, r: 4, t: 16, b: 4 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: false,
    dragmode: touch.matches ? false : "zoom", // a finger must be able to scroll past
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("line"), font: { ...font, size: 12, color: colour("text") } },
    xaxis: { ...axis, showgrid: false, ...xaxis },
    yaxis: { ...axis, nticks: still ? 5 : 7, exponentformat: "SI", minexponent: 6, separatethousands: true, ...yaxis },
    ...layout,
  };
  resizing.observe(having(box, { redraw }));
  await Plotly.react(box, traces, whole, { displayModeBar: false, showTips: false, staticPlot: still, doubleClick: false });
}

function level(y, tone) {
  return { type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, line: { color: colour(tone), width: 1, dash: "4px,3px" } };
}

const line = (x, y, style, more) => ({ x, y, mode: "lines", hoverinfo: "skip", line: { color: colour("accent"), width: 1.5, ...style }, ...more });

function band(x, low, high, tone) {
  return [line(x, low, { width: 0 }), line(x, high, { width: 0 }, { fill: "tonexty", fillcolor: colour(tone) })];
}
