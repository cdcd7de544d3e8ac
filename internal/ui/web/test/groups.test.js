import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { card, launch, longFlow, Site, shows, until } from "./rig.js";

const groups = { p1: "<b>Orders", p2: "<b>Orders/Load", p3: "<b>Orders / Load", p5: "<b>Orders", p4: "Mail", p6: "Mail" };

test("a group frames its own processors and no others", async (t) => {
  const [browser, site] = [await launch(), new Site()];
  t.after(() => browser.close().then(() => site.close()));
  const flow = JSON.parse(longFlow(8));
  for (const [name, group] of Object.entries(groups)) flow.processors[name].group = group;
  writeFileSync(site.path("flow.json"), JSON.stringify(flow));
  const page = await site.open(browser, (await site.levada("run", "flow.json", "--listen", "0")).link);
  await shows(page, "<b>Orders");

  const touches = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
  const within = async (path) => {
    const frame = await page.locator(`[data-group="${path}"]`).boundingBox();
    const names = Object.keys(flow.processors);
    const boxes = await Promise.all(names.map((name) => card(page, name).boundingBox()));
    return names.filter((_, index) => touches(frame, boxes[index])).join(" ");
  };
  await until(() => within("<b>Orders"), "p1 p2 p3 p5");
  await until(() => within("<b>Orders/Load"), "p2 p3");
  await until(() => within("Mail"), "p4 p6");

  await card(page, "p2").click();
  await page.getByRole("complementary", { name: "p2" }).waitFor();
  assert.equal(await page.locator("[data-group]").count(), 3);
});
