// Plain JavaScript, so that the process holds nothing but Node and the bundle.
import { createRequire } from 'node:module';

const [bundle, memoryLimitInMB] = process.argv.slice(2);
const mark = () => ({ at: performance.now(), cpu: process.cpuUsage() });
let since = mark();

function report() {
  const { user, system } = process.cpuUsage(since.cpu);
  const peakMib = process.resourceUsage().maxRSS / 1024;
  process.send({
    wallMs: performance.now() - since.at,
    cpuMs: (user + system) / 1000,
    peakMib,
    memoryMb: memoryLimitInMB,
  });
}

const { handler } = createRequire(import.meta.url)(bundle);
process.on('disconnect', () => process.exit());
process.on('message', async ({ body, timeoutMs }) => {
  if (body) {
    const endsAt = Date.now() + timeoutMs;
    const context = { memoryLimitInMB, getRemainingTimeInMillis: () => endsAt - Date.now() };
    since = mark();
    await handler({ Records: [{ messageId: '1', body }] }, context);
  }
  report();
});
report();
