// One execution environment, in a worker thread. Plain JavaScript, so that a cold start times the bundle alone.
import { parentPort, workerData } from 'node:worker_threads';

const { [workerData.exportName]: handler } = await import(workerData.url);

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
