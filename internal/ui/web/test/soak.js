// Keeps both views of a running canvas open for make soak. Each line on standard input is answered with a line of JSON.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { launch, Site } from "./rig.js";

const browser = await launch();
const site = new Site();

async function watch(view) {
  const page = await site.open(browser, process.env.LEVADA_LINK);
  await page.getByRole("link", { name: view, exact: true }).click();
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable");
  return async () => {
    await devtools.send("HeapProfiler.collectGarbage");
    const { metrics } = await devtools.send("Performance.getMetrics");
    const value = (name) => metrics.find((metric) => metric.name === name).value;
    return { heap: value("JSHeapUsedSize"), nodes: value("Nodes"), text: await page.locator("body").textContent() };
  };
}

try {
  const views = { flow: await watch("Flow"), migration: await watch("Migration") };
  for await (const _ of createInterface({ input: process.stdin })) {
    assert.deepEqual(site.complaints, []);
    console.log(JSON.stringify({ flow: await views.flow(), migration: await views.migration() }));
  }
} finally {
  await browser.close();
  await site.close();
}
