// One execution environment, in a worker thread. Plain JavaScript, since stripping types would slow each cold start.
import { createRequire, enableCompileCache, flushCompileCache } from 'node:module';
import { parentPort, workerData } from 'node:worker_threads';

// Lambda keeps no compiled code, but here every function shares a core or two.
enableCompileCache(workerData.compileCache);
const { [workerData.exportName]: handler } = createRequire(import.meta.url)(workerData.path);
flushCompileCache();

parentPort.on('message', async ({ event, context, timeoutMs }) => {
  const startedAt = Date.now();
  const getRemainingTimeInMillis = () => startedAt + timeoutMs - Date.now();
  try {
    parentPort.postMessage({ result: await handler(event, { ...context, getRemainingTimeInMillis }) });
  } catch (error) {
    parentPort.postMessage({ error: error?.stack ?? String(error) });
  }
});
parentPort.postMessage('ready');
