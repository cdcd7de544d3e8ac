import assert from "node:assert/strict";
import { test } from "node:test";
import { launch, Site, shows, until } from "./rig.js";

const follow = { prepared: false, stream: "levada_1", captured: "0/20", applied: "0/10", changes: 1234, queued_bytes: 0 };
const target = (number, stage, lag_seconds, more) => ({
  number,
  stage,
  name: `postgres database "shop${number}" (7301)`,
  done: null,
  summary: "",
  faults: false,
  follow: { ...follow, stage, lag_seconds, lag_bytes: 2048, kept_log_bytes: 16 << 20 },
  ...more,
});
const targets = [
  target(2, "following", 0.2, { next: "levada cutover --prepare SOURCE TARGET --repo repo" }),
  target(3, "halted", 400, { reason: "orders: the column <b id=injected> was dropped", next: "deal with the reason" }),
  target(5, "copying", 9, { done: 0.4, next: "wait for the copy" }),
  target(6, "down", 0, { name: "", reason: "connection refused", follow: undefined }),
];
const alerts = [
  { id: 1, kind: "halted", subject: "3", level: "ERROR", message: "target 3 is halted", raised: new Date(), dismissed: false },
];

// The answers of a real migration are given followers on their way to the page.
test("each target shows its stage and lag, and its own tables", async (t) => {
  const [site, browser] = [new Site(), await launch()];
  t.after(() => browser.close().then(() => site.close()));
  site.sql("source.db", "CREATE TABLE t (id INTEGER PRIMARY KEY)");
  const levada = await site.levada("migrate", "sqlite:source.db", "sqlite:target.db", "--repo=repo", "--listen=0", "--stay-open");
  await until(() => levada.output.includes("stays open"));
  const page = await site.open(browser, levada.link);
  let running = true;
  await page.routeWebSocket(/live$/, (socket) => {
    socket.connectToServer().onMessage((message) => {
      const { flow, progress } = JSON.parse(message);
      socket.send(JSON.stringify({ flow: { ...flow, running, state: "running" }, alerts, progress: { ...progress, targets } }));
    });
  });
  await page.route(/migration\?target=/, async (route) => {
    const [url, number] = route.request().url().split("?target=");
    const real = await (await route.fetch({ url })).json();
    await route.fulfill({ json: { ...real, tables: [{ ...real.tables[0], name: `table of ${number}` }] } });
  });
  await page.reload();

  await shows(page.getByRole("region", { name: "Summary" }), "target 3, lag 6 min 40 s");
  await shows(page.getByRole("region", { name: "Summary" }), "Target 3 is halted.");
  await page.getByRole("link", { name: "Show" }).click();
  await shows(page, "table of 3");
  const rows = page.getByRole("table", { name: "Targets" }).locator("tbody tr");
  const cells = async (row) => (await rows.nth(row).locator("td").allTextContents()).slice(0, 5).join("|");
  assert.equal(await cells(0), "following|0.2 s, 2 KiB|16 MiB|1,234|no");
  assert.equal(await cells(3), "down||||");
  await shows(rows.nth(1), "<b id=injected>");
  const shapes = await rows.locator(".badge path").evaluateAll((paths) => paths.map((path) => path.getAttribute("d")));
  assert.equal(new Set(shapes).size, targets.length);

  await page.getByRole("button", { name: "Target 5" }).click();
  await shows(page, "table of 5");
  running = false;
  await shows(rows.nth(0), "was following");
  await page.unrouteAll({ behavior: "ignoreErrors" });
});
