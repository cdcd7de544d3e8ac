import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { button, card, launch, longFlow, queue, Site, series, shows, until } from "./rig.js";

const table = "<img src=x onerror=alert(1)>";
const value = "=<script>alert(2)</script><b id=injected>";
const flow = `name: shop
services:
  src: {type: Database, properties: {url: "sqlite:source.db"}}
  dst: {type: Database, properties: {url: "sqlite:target.db"}}
processors:
  pages: {type: GenerateTableFetch, schedule: once, properties: {database: src, table_name: '"${table}"', partition_size: 10}, hold: [failure]}
  read: {type: ExecuteSQL, schedule: 150ms, properties: {database: src}, hold: [failure]}
  write: {type: PutDatabaseRecord, properties: {database: dst, table_name: '"${table}"'}, terminate: [success], hold: [failure]}
connections:
  - {from: pages, to: read, backpressure: {count: 1}}
  - {from: read, to: write, backpressure: {count: 4}}
  - {from: write, to: write, relationships: [retry]}
`;

let browser;
before(async () => {
  browser = await launch();
});
after(() => browser.close());

test("an operator sees a copy through", async (t) => {
  const site = new Site();
  t.after(() => site.close());
  site.sql(
    "source.db",
    `CREATE TABLE "${table}" (id INTEGER PRIMARY KEY, note TEXT);
    ${series(200)} INSERT INTO "${table}" SELECT n, CASE n WHEN 3 THEN '${value}' WHEN 4 THEN NULL ELSE 'note ' || n END FROM s`,
  );
  site.sql(
    "target.db",
    `CREATE TABLE "${table}" (id INTEGER PRIMARY KEY, note TEXT UNIQUE); INSERT INTO "${table}" VALUES (0, '${value}');`,
  );
  writeFileSync(site.path("flow.yaml"), flow);
  const unlock = await site.lock("target.db");
  const command = ["run", "flow.yaml", "--read-token", "a-token-that-only-reads", "--listen"];
  let levada = await site.levada(...command, "0");
  const page = await site.open(browser, levada.link);
  const [depth, dialog, panel] = [queue(page, "read:write"), page.getByRole("dialog"), page.getByRole("complementary")];
  const loaded = () => Number(site.sql("target.db", `SELECT count(*) FROM "${table}" WHERE id > 0`));

  await t.test("the depth rises to its limit, and backpressure shows", async () => {
    await shows(depth, "4 / 4");
    await shows(depth, "FULL");
    await shows(card(page, "read"), "backpressure");
    await shows(page.getByRole("region", { name: "Summary" }), "write is the bottleneck");
    assert.equal(await depth.locator(".bar > span").first().getAttribute("style"), "transform: scaleX(1);");
    assert.doesNotMatch(page.url(), /token/);
  });

  await t.test("a row is inspected, and its markup stays text", async () => {
    await depth.click();
    await shows(panel, table);
    await panel.getByRole("listitem").first().click();
    const rows = dialog.getByRole("table", { name: "Rows" }).getByRole("row");
    assert.deepEqual(await rows.nth(3).getByRole("cell").nth(2).textContent(), value);
    assert.deepEqual(await rows.nth(4).getByRole("cell").allTextContents(), ["4", "4", "NULL"]);
    const [download] = await Promise.all([page.waitForEvent("download"), dialog.getByRole("link", { name: "CSV" }).click()]);
    assert.ok(readFileSync(await download.path(), "utf8").includes(`\n3,'${value}\n`));
    assert.equal(await page.locator("#injected, img[src=x]").count(), 0);
    await page.keyboard.press("Escape");
    await dialog.waitFor({ state: "detached" });
  });

  await t.test("stop and run once work", async () => {
    await button(page, "Stop write").click();
    await shows(card(page, "write"), "stopping");
    unlock();
    await shows(page, "write is stopped, with 4 flowfiles queued for it.");
    await shows(card(page, "write"), "stopped");
    const before = loaded();
    await card(page, "write").locator("strong").click();
    await shows(panel, "***");
    await button(panel, "Run once").click();
    await until(() => loaded() >= before + 9);
    await shows(card(page, "write"), "stopped");
    assert.ok(loaded() <= before + 10);
  });

  await t.test("a read-only token looks and cannot act", async () => {
    const guest = await site.open(browser, `http://127.0.0.1:${levada.port}/`);
    await guest.getByLabel("Token").fill("a-token-that-only-reads");
    await guest.keyboard.press("Enter");
    await shows(guest, "read-only");
    assert.ok(await button(guest, "Start write").isDisabled());
    await guest.close();
  });

  await t.test("a changed file is shown, and applied only if it is valid", async () => {
    writeFileSync(site.path("flow.yaml"), flow.replace("count: 4", "cuont: 6"));
    await button(page, "Show errors").click();
    await shows(dialog, 'did you mean "count"');
    await button(dialog, "Close").click();
    writeFileSync(site.path("flow.yaml"), flow.replace("count: 4", "count: 6"));
    await button(page, "Review").click();
    await shows(dialog, "connections.read:write.backpressure.count");
    await button(dialog, "Apply").click();
    await shows(depth, "6 / 6");
  });

  await t.test("start works, and the page survives a restart of the engine", async () => {
    await button(page, "Start write").click();
    await button(page, "Stop write").waitFor();
    await until(() => loaded() >= 60);
    levada.kill("SIGKILL");
    await shows(page, "Connection lost.");
    assert.ok(await button(page, "Stop write").isDisabled());
    levada = await site.levada(...command, levada.port);
    await page.getByText("Connection lost.").waitFor({ state: "detached" });
    await until(loaded, 199);
  });

  await t.test("a held flowfile is traced to its query, and retried", async () => {
    await card(page, "write").getByText("1 held").click();
    await panel.getByRole("listitem").click();
    await shows(dialog, "UNIQUE");
    await dialog.getByRole("link", { name: "Lineage" }).click();
    await shows(page.locator("pre"), `"${table}" WHERE`);
    await page.goBack();
    site.sql("target.db", `DELETE FROM "${table}" WHERE id = 0`);
    await button(panel, "Retry all").click();
    await until(loaded, 200);
    await card(page, "write").getByText("1 held").waitFor({ state: "detached" });
  });

  await t.test("provenance is searched", async () => {
    await page.getByRole("link", { name: "Provenance", exact: true }).click();
    await page.getByLabel("Attribute").fill(`generatetablefetch.tableName="${table}"`);
    await page.getByRole("combobox", { name: "Event" }).selectOption("REPLAY");
    await button(page, "Search").click();
    await until(() => page.getByRole("table", { name: "Events" }).getByRole("row").count(), 2);
    assert.equal(await page.locator("#injected, img[src=x]").count(), 0);
  });
});

test("a flow with loops is laid out, moved and emptied", async (t) => {
  const site = new Site();
  t.after(() => site.close());
  writeFileSync(site.path("flow.json"), longFlow(14, { loops: true }));
  const levada = await site.levada("run", "flow.json", "--listen", "0");
  const page = await site.open(browser, levada.link);
  const boxes = () => page.$$eval("[data-processor], [data-queue]", (all) => all.map((each) => each.getBoundingClientRect().toJSON()));
  await card(page, "p13").waitFor();

  await t.test("everything is in sight, and nothing covers anything", async () => {
    await until(async () => (await boxes()).every((box) => box.left >= 0 && box.right <= 1440 && box.top > 0 && box.bottom <= 900));
    const all = await boxes();
    assert.equal(all.length, 14 + 13 + 2 * 4);
    const covers = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    assert.deepEqual(
      all.filter((a) => all.some((b) => covers(a, b))),
      [],
    );
  });

  await t.test("a drag is remembered", async () => {
    const place = () =>
      card(page, "p0")
        .locator("..")
        .evaluate((node) => node.style.transform);
    const before = await place();
    const box = await card(page, "p0").boundingBox();
    await page.mouse.move(box.x + 9, box.y + 9);
    await page.mouse.down();
    await page.mouse.move(box.x + 50, box.y + 70, { steps: 4 });
    await page.mouse.up();
    const after = await place();
    assert.notEqual(after, before);
    await page.reload();
    await until(place, after);
    await button(page, "Undo dragging").click();
    await until(place, before);
  });

  await t.test("the keyboard alone stops a processor, and a queue is emptied after a confirmation", async () => {
    const tabTo = (name) =>
      until(async () => {
        await page.keyboard.press("Tab");
        return page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent.trim());
      }, name);
    await tabTo("Processor p1");
    await page.keyboard.press("Enter");
    await page.getByRole("complementary", { name: "p1" }).waitFor();
    await tabTo("Stop");
    await page.keyboard.press("Enter");
    await shows(page, "p1 is stopped, with");
    await page.keyboard.press("Escape");
    await button(page, "Stop all").click();
    await page.getByRole("complementary").waitFor({ state: "detached" });
    await queue(page, "p0:p1").click();
    await button(page, "Empty…").click();
    await button(page, "Keep them").click();
    await page.getByRole("complementary").getByRole("listitem").first().waitFor();
    await button(page, "Empty…").click();
    await button(page, "Discard").click();
    await shows(page, "Nothing is here.");
  });
});
