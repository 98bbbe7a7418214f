// The core's checks and both demos, in Firefox and in WebKitGTK, as Debian packages them.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { machine, tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { WEB } from "../tools/cargo.js";
import { downloadMiniLm } from "../tools/model.js";
import { serve } from "../tools/serve.js";

/** A new profile would otherwise call Mozilla's services, and open tabs over ours. */
const FIREFOX_SETTINGS = {
  "app.normandy.enabled": false,
  "browser.aboutwelcome.enabled": false,
  "browser.preonboarding.enabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "network.dns.disabled": true,
};

const BROWSERS = {
  Firefox: {
    program: "/usr/bin/firefox-esr",
    command(program, home) {
      const lines = Object.entries(FIREFOX_SETTINGS).map(
        ([key, value]) => `user_pref("${key}", ${value});\n`,
      );
      writeFileSync(join(home, "user.js"), lines.join(""));
      return [program, "--headless", "--no-remote", "--profile", home];
    },
  },
  WebKitGTK: {
    program: `/usr/lib/${machine()}-linux-gnu/webkit2gtk-4.1/MiniBrowser`,
    command: (program) => ["xvfb-run", "--auto-servernum", program],
  },
};

for (const [name, { program, command }] of Object.entries(BROWSERS)) {
  const skip = !process.env.CI && !existsSync(program) && `there is no ${program}`;

  test(name, { skip, timeout: 600_000 }, async (t) => {
    const pages = await serve(WEB, { mounts: { model: await downloadMiniLm() } });
    const reports = createServer().listen(0, "127.0.0.1");
    const home = mkdtempSync(join(tmpdir(), "kernels-browser-"));
    await once(reports, "listening");

    const [first, ...args] = command(program, home);
    const report = `http://127.0.0.1:${reports.address().port}/`;
    const address = `${pages.origin.replace("localhost", "127.0.0.1")}/tests/page/others.html?report=${report}`;
    const env = { ...process.env, HOME: home, TMPDIR: home };
    const browser = spawn(first, [...args, address], { env, detached: true, stdio: "ignore" });
    const exited = once(browser, "exit");
    t.after(async () => {
      pages.close();
      reports.close().closeAllConnections();
      if (browser.pid && browser.exitCode === null) process.kill(-browser.pid);
      await exited;
      rmSync(home, { recursive: true, force: true, maxRetries: 10 });
    });

    const ended = exited.then(([status]) => assert.fail(`${first} ended with ${status}`));
    const [request] = await Promise.race([once(reports, "request"), ended]);
    const outcomes = await json(request);
    assert.ok(outcomes.length > 2);
    for (const [check, failure] of outcomes) await t.test(check, () => assert.equal(failure, null));
  });
}
