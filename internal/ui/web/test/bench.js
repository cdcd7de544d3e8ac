// Measures the page in a browser, and prints Markdown. Run it with make bench-canvas.
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { button, card, launch, longFlow, queue, Site, series, shows } from "./rig.js";

const browser = await launch();
const at = (share, values) => values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))].toFixed(0);
const report = (what, times) => console.log(`| ${what} | ${at(0.5, times)} ms | ${at(0.95, times)} ms | ${at(1, times)} ms |`);

async function onSite(measure) {
  const site = new Site();
  await measure(site).finally(() => site.close());
}

/** The times between the frames that are drawn while something is done. */
async function frameTimes(page, act) {
  await page.evaluate(() => {
    const stamps = [];
    window.stamps = stamps;
    const note = (now) => window.stamps === stamps && stamps.push(now) && requestAnimationFrame(note);
    requestAnimationFrame(note);
  });
  await act();
  return page.evaluate(() => window.stamps.slice(1).map((stamp, index) => stamp - window.stamps[index]));
}

async function dragAround(page, x, y) {
  await page.mouse.move(x, y);
  await page.mouse.down();
  for (let step = 0; step < 200; step++) await page.mouse.move(x + 120 * Math.sin(step / 15), y + 60 * Math.sin(step / 9));
  await page.mouse.up();
}

/** From the request that adds a flowfile to a queue, to the frame that shows it. */
async function depthDelays(page) {
  await button(page, "Stop all").click();
  await sleep(1500);
  await queue(page, "p0:p1").waitFor();
  const delays = [];
  for (let round = 0; round < 40; round++) {
    await sleep(37 * (round % 7));
    const delay = page.evaluate(async () => {
      const label = document.querySelector('[data-queue="p0:p1"]');
      const [before, began] = [label.ariaLabel, performance.now()];
      fetch("api/v1/processors/p0/run-once", { method: "POST" });
      while (label.ariaLabel === before) await new Promise(requestAnimationFrame);
      return performance.now() - began;
    });
    delays.push(await delay);
  }
  return delays;
}

console.log("| Measure | Median | 95th percentile | Longest |\n|---|---|---|---|");
for (const processors of [10, 200]) {
  await onSite(async (site) => {
    writeFileSync(site.path("flow.json"), longFlow(processors, { loops: true }));
    const levada = await site.levada("run", "flow.json", "--listen", "0");
    const page = await site.open(browser, levada.link, { reducedMotion: "no-preference" });
    await card(page, "p9").waitFor();
    await sleep(3000);
    const what = `${processors} processors`;
    report(`${what}: between frames, watching`, await frameTimes(page, () => sleep(5000)));
    report(`${what}: between frames, panning`, await frameTimes(page, () => dragAround(page, 300, 890)));
    const { x, y } = await card(page, "p5").boundingBox();
    report(`${what}: between frames, dragging one`, await frameTimes(page, () => dragAround(page, x + 6, y + 6)));
    report(`${what}: from a change of depth to the screen`, await depthDelays(page));
    await page.close();
  });
}
await onSite(async (site) => {
  const tables = Array.from(
    { length: 2000 },
    (_, n) => `CREATE TABLE t${n} (id INTEGER PRIMARY KEY); ${series(20)} INSERT INTO t${n} SELECT n FROM s;`,
  );
  site.sql("source.db", `BEGIN; ${tables.join("")} COMMIT;`);
  const levada = await site.levada("migrate", "sqlite:source.db", "sqlite:target.db", "--repo=repo", "--listen=0", "--stay-open");
  const page = await site.open(browser, `${levada.link}#migration`);
  await shows(page, "The run is complete.");
  const use = async () => {
    for (let round = 0; round < 10; round++) {
      await button(page, round % 2 ? "Table" : "Time").click();
      await page.getByRole("searchbox").pressSequentially("t12");
      await page.getByRole("searchbox").clear();
      await page.mouse.move(700, 600);
      await page.mouse.wheel(0, 3000);
    }
  };
  report("2,000 tables: between frames, sorting, searching and scrolling", await frameTimes(page, use));
});
await browser.close();
