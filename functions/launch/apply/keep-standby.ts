import { markShortages } from '../../../shared/market/market.ts';
import { STANDBY_STOCK } from '../../../shared/market/standby-stock.ts';
import type { NodePool } from '../../../shared/model/api/node-pool.ts';
import { STANDBY_CONDITION } from '../../../shared/model/capacity/standby.ts';
import { conditionOf, withConditions } from '../../../shared/model/conditions.ts';
import { canonicalJson } from '../../../shared/model/digest.ts';
import { KIND } from '../../../shared/model/kinds.ts';
import type { Machine } from '../../../shared/model/machine.ts';
import { type EpochMs, MINUTE_MS } from '../../../shared/model/time.ts';
import type { LaunchFailure } from '../../../shared/providers/provider.ts';
import { classKindOf } from '../../../shared/providers/registry.ts';
import { eachAlone, hasTimeLeft, type Pass } from '../../../shared/runtime/loop.ts';
import { readPool } from '../../../shared/view/karpenter.ts';
import type { Upkeep } from '../decide/standby/upkeep.ts';
import { STANDBY_MEMORY, type StandbyReading } from '../read-standby.ts';
import { standbyFailed } from './start-standby.ts';

const AFTER_FAILURE_MS = 3 * MINUTE_MS;

function report(
  pass: Pass,
  { metadata: { name, uid } }: NodePool,
  change: 'launched' | 'retired',
  machines: readonly Machine[],
): void {
  if (machines.length === 0) return;
  const listed = machines.map(({ id, instanceType, zone }) => `${id} (${instanceType}, ${zone})`).join(', ');
  pass.report({
    reason: 'StandbyChanged',
    message: `Standby instances of NodePool ${name} were ${change}: ${listed}.`,
    regarding: [{ kind: KIND.nodePool.kind, name, uid }],
    facts: { nodePool: name, change, machineIds: machines.map(({ id }) => id) },
  });
}

async function refill(pass: Pass, { pool, launch, memory }: Upkeep): Promise<void> {
  const { name } = pool.metadata;
  const ref = pool.spec.template.spec.nodeClassRef;
  const kind = classKindOf(ref);
  const nodeClass = kind && (await pass.kube.get(kind, ref));
  const provider = nodeClass && pass.providers.forClass(nodeClass);
  if (!nodeClass || !provider) return;

  const at = pass.clock.now();
  const orders = launch.map((order) => ({
    order,
    record: { id: pass.newId(24), zone: order.choices[0]?.zone ?? '', at },
  }));
  await pass.store.put(STANDBY_MEMORY, name, { launches: [...memory.launches, ...orders.map(({ record }) => record)] });
  const common = { nodeClass, clusterUid: pass.clusterUid, nodePool: name, count: 1 };
  const outcomes = await Promise.all(
    orders.map(async ({ order, record }) => ({
      record,
      ...(await provider.launch({ ...order, ...common, launchId: record.id })),
    })),
  );
  report(
    pass,
    pool,
    'launched',
    outcomes.flatMap(({ machines }) => machines),
  );

  const failures = outcomes.flatMap((outcome) => (outcome.machines.length > 0 ? [] : outcome.failures));
  if (failures.length === 0) return;
  const describe = ({ code, message }: LaunchFailure) =>
    `A standby instance could not be launched. ${code}: ${message}`;
  const told = failures.find(({ kind }) => kind !== 'wait');
  if (told) pass.report(standbyFailed(name, told.code, describe(told)));
  // Any other failure may come of the standby's own user data, and must not close the offering to pods.
  await markShortages(
    pass,
    failures.flatMap(({ kind, shortages }) => (kind === 'capacity' ? shortages : [])),
  );
  const lasting = failures.find(({ kind }) => kind !== 'capacity' && kind !== 'wait');
  const mayExist = outcomes.filter(
    (each) => each.machines.length > 0 || each.failures.some(({ kind }) => kind === 'unknown'),
  );
  await pass.store.put(STANDBY_MEMORY, name, {
    launches: [...memory.launches, ...mayExist.map(({ record }) => record)],
    setback: lasting && { until: at + AFTER_FAILURE_MS, message: describe(lasting) },
  });
}

async function writeCondition(pass: Pass, { pool, condition }: Upkeep): Promise<void> {
  const before = conditionOf(pool, STANDBY_CONDITION);
  if (before?.message === condition?.message && before?.status === condition?.status) return;
  // A snapshot may not have the last of these writes yet.
  const object = await pass.kube.get(KIND.nodePool, pool.metadata);
  if (!object) return;
  const { metadata, status } = readPool(object);
  const conditions = condition
    ? withConditions(status.conditions, [condition], pass.clock.now())
    : status.conditions.filter(({ type }) => type !== STANDBY_CONDITION);
  const { outcome } = await pass.kube.patch(KIND.nodePool, metadata, { status: { conditions } }, 'status');
  if (outcome === 'conflict') await pass.wake('launch');
}

async function keep(pass: Pass, upkeep: Upkeep, { memories, providers }: StandbyReading): Promise<void> {
  const { pool, retire, launch, memory } = upkeep;
  const before = memories.get(pool.metadata.name) ?? { launches: [] };
  if (canonicalJson(memory) !== canonicalJson(before)) await pass.store.put(STANDBY_MEMORY, pool.metadata.name, memory);
  if (memory.setback && memory.setback !== before.setback)
    pass.report(standbyFailed(pool.metadata.name, 'NeverStopped', memory.setback.message));
  for (const [provider, machines] of Map.groupBy(retire, ({ id }) => providers.get(id))) {
    await provider?.terminate(machines.map(({ id }) => id));
    report(pass, pool, 'retired', machines);
  }
  if (launch.length > 0 && hasTimeLeft(pass)) await refill(pass, upkeep);
  await writeCondition(pass, upkeep);
}

export async function keepStandby(
  pass: Pass,
  upkeeps: readonly Upkeep[],
  reading: StandbyReading,
): Promise<EpochMs | undefined> {
  const stock = upkeeps.flatMap(({ pool, ready }) =>
    ready.map(({ id, instanceType, zone }) => ({ id, pool: pool.metadata.name, instanceType, zone })),
  );
  const retryAt = await eachAlone(pass, upkeeps, (upkeep) => keep(pass, upkeep, reading));
  const before = await pass.store.get(STANDBY_STOCK, 'ready');
  if (canonicalJson(stock) !== canonicalJson(before ?? [])) await pass.store.put(STANDBY_STOCK, 'ready', stock);
  return retryAt;
}
