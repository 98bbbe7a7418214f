// The pool of workers: what it cuts, and that the pieces make the whole.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { TABLE } from "../dist/generated/table.js";
import { split } from "../dist/split.js";
import { check, random, useBrowser, withDevice } from "./support.js";

const WORKERS = 3;

// Each with the axis of the result along which it is cut.
const CUT = [
  [-3, "matmul", random(5, 250, 300), random(5, 300, 260)],
  [-4, "matmul", random(3, 1, 301, 300), random(2, 300, 200)],
  [-2, "matmul", random(1001, 300), random(300, 310)],
  [-1, "matmul", random(310, 300), random(300, 1001)],
  [-3, "linear", random(6, 175, 300), random(310, 300)],
  [-1, "linear", random(310, 300), random(1001, 300)],
  [-1, "linear", random(310, 300), random(1001, 300), random(1001)],
  [-2, "linear", random(1001, 300), random(310, 300), random(310), { addend: random(1001, 310) }],
  [-1, "linear", random(310, 300), random(1001, 300), random(1), { addend: random(310, 1001) }],
  [-2, "lora", random(1001, 300), random(310, 300), random(2, 300), random(310, 2), 2],
  [-1, "lora", random(310, 300), random(1001, 300), random(2, 300), random(1001, 2), 2],
  [
    -4,
    "attention",
    random(3, 1, 400, 32),
    random(3, 1, 500, 32),
    random(3, 1, 500, 32),
    { causal: true },
  ],
  [
    -3,
    "attention",
    random(1, 6, 300, 32),
    random(1, 3, 400, 32),
    random(1, 3, 400, 32),
    { causal: true, additiveMask: random(6, 1, 400) },
  ],
  [
    -2,
    "attention",
    random(1, 1, 901, 64),
    random(1, 1, 400, 64),
    random(1, 1, 400, 64),
    { additiveMask: random(901, 400) },
  ],
];

function planOf(name, ...args) {
  const named = Object.keys(TABLE[name].parameters).map((key, index) => [key, args[index]]);
  const settings = { ...Object.fromEntries(named), ...args[named.length] };
  const tensors = Object.entries(settings).filter(([, value]) => value?.random);
  const shapes = Object.fromEntries(tensors.map(([key, { random }]) => [key, random]));
  return split({ name, settings }, shapes, WORKERS);
}

test("what is small, or costs no more than its copies, stays whole", () => {
  assert.equal(planOf("matmul", random(64, 64), random(64, 64)), undefined);
  assert.equal(planOf("linear", random(1, 4096), random(4096, 4096)), undefined);
  assert.equal(planOf("softmax", random(4096, 4096)), undefined);
  const head = random(1, 1, 4096, 64);
  assert.equal(planOf("attention", head, head, head, { causal: true }), undefined);
});

describe("with workers", () => {
  const open = useBrowser([]);

  test("the pieces make the whole, and the helpers compute some", async () => {
    const page = await withDevice(open, { workers: WORKERS });
    const countAnswers = () => {
      const { postMessage } = MessagePort.prototype;
      globalThis.answers = 0;
      MessagePort.prototype.postMessage = function (message, transfer) {
        if (message.value?.output) answers++;
        postMessage.call(this, message, transfer);
      };
    };
    await Promise.all(page.workers().map((worker) => worker.evaluate(countAnswers)));
    for (const [axis, ...call] of CUT) {
      const { cut, pieces } = planOf(...call);
      assert.equal(cut.output, axis, JSON.stringify(call));
      await check(page, ...call);
      const take = () => [answers, (answers = 0)][0];
      const counts = await Promise.all(page.workers().map((worker) => worker.evaluate(take)));
      assert.equal(
        counts.reduce((a, b) => a + b),
        pieces - 1,
        JSON.stringify(call),
      );
    }
  });

  test("an error names the caller's shapes, and leaves no piece behind", async () => {
    const page = await withDevice(open, { workers: WORKERS });
    const [failure, grown] = await page.evaluate(async () => {
      Object.assign(globalThis, { a: await ones(6, 300, 300), b: await ones(6, 301, 300) });
      const before = (await device.memoryStats()).liveBytes;
      const failure = await failureOf(kernels.matmul(a, b));
      (await kernels.matmul(a, a)).release();
      return [failure, (await device.memoryStats()).liveBytes - before];
    });
    assert.match(failure, /^InvalidArgument: matmul: .*\[6, 300, 300\] and \[6, 301, 300\]/);
    assert.equal(grown, 0);
  });

  test("the page's tasks run during a product", async () => {
    const page = await withDevice(open, { workers: 1 });
    const order = await page.evaluate(async () => {
      const [a, order] = [await ones(1024, 1024), []];
      const product = kernels.matmul(a, a).then(() => order.push("product"));
      setTimeout(() => order.push("timer"));
      return product.then(() => order);
    });
    assert.deepEqual(order, ["timer", "product"]);
  });

  test("a forgotten device's workers stop, when its tensors are forgotten too", async () => {
    const page = await withDevice(open, { workers: 2 });
    await page.evaluate(async () => {
      globalThis.kept = await ones(3);
      delete globalThis.device;
    });
    await page.requestGC();
    assert.equal(await page.evaluate(async () => (await kept.toFloat32Array())[2]), 1);
    await page.evaluate("delete globalThis.kept");
    for (let round = 0; round < 100 && page.workers().length > 0; round++) {
      await page.requestGC();
      await page.waitForTimeout(100);
    }
    assert.equal(page.workers().length, 0);
  });

  test("a worker that fails is a lost device, and hangs nothing", async () => {
    const page = await withDevice(open, { workers: 2 });
    const closed = page.workers().map((worker) => worker.waitForEvent("close"));
    await page.workers()[1].evaluate(() => void setTimeout(() => reportError(new Error("gone"))));
    await Promise.all(closed);
    assert.match(
      await page.evaluate("failureOf(ones(1))"),
      /^DeviceLost: a worker has failed.*gone/,
    );
  });
});
