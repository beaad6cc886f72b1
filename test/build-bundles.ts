// Once, before any test, or each worker that found them stale would build them at the same time.
export { buildBundles as setup } from '../infra/bundles/build.ts';
