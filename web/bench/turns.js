// Times several implementations of one benchmark, which take turns.

const MOST_ROUNDS = 31;
const FEWEST_ROUNDS = 5;
const BUDGET_MS = 20_000;

/** Browsers blur their clocks, so a turn repeats a short run for about this long. */
const TURN_MS = 10;

/** A browser optimises WebAssembly and JavaScript in the background, once they have run for a while. */
const WARM_UP_MS = 2000;

/** @param {() => Promise<unknown>} once */
async function turn(once, duration = TURN_MS) {
  const start = performance.now();
  for (let runs = 1; ; runs++) {
    await once();
    const elapsed = performance.now() - start;
    if (elapsed >= duration) return elapsed / runs;
  }
}

/** @param {() => Promise<unknown>} work */
async function longestStall(work) {
  let [last, longest] = [performance.now(), 0];
  const tick = () =>
    ([longest, last] = [Math.max(longest, performance.now() - last), performance.now()]);
  const timer = setInterval(tick);
  await work();
  clearInterval(timer);
  tick();
  return longest;
}

/**
 * Each implementation gets its median time, and the longest for which it kept the page's timers
 * waiting.
 * @param {{ name: string, work: number }} workload
 * @param {{ name: string, once: () => Promise<unknown> }[]} implementations
 */
export async function takeTurns(workload, implementations) {
  for (const { once } of implementations) await turn(once, WARM_UP_MS);
  const [start, times] = [performance.now(), implementations.map(() => [])];
  const hasTime = () => performance.now() - start < BUDGET_MS;
  for (let round = 0; round < (hasTime() ? MOST_ROUNDS : FEWEST_ROUNDS); round++) {
    for (const [index, { once }] of implementations.entries()) times[index].push(await turn(once));
  }
  const results = [];
  for (const [index, { name, once }] of implementations.entries()) {
    const sorted = times[index].sort((x, y) => x - y);
    results.push({
      workload: workload.name,
      name,
      milliseconds: sorted[sorted.length >> 1],
      least: sorted[0],
      work: workload.work,
      stall: await longestStall(once),
    });
  }
  return results;
}
