import { globSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { installation } from '../../events/installation.ts';
import { outgoingOf } from '../../events/outgoing.ts';
import { loopMessage } from '../../events/wake.ts';
import { Mirror } from '../../functions/relay/mirror.ts';
import { clusterConfig } from '../../shared/deployment/cluster-config.ts';
import { createInterner } from '../../shared/model/kubernetes/shape.ts';
import { LAUNCH, MACHINE, MAINTENANCE, REMOVAL } from '../../shared/model/records/claims.ts';
import { BACKOFF, MOVE, PODS_SEEN } from '../../shared/model/records/moves.ts';
import { plannedPodsOf } from '../../shared/model/records/planned-pods.ts';
import { poolHash, recordedPoolHash } from '../../shared/model/records/pool-hash.ts';
import { FAILED_IMAGES, ROLLOUT } from '../../shared/model/records/rollouts.ts';
import { systemClock as clock } from '../../shared/platform/clock.ts';
import { ledgerOf, ledgerPatch, toMachine } from '../../shared/providers/cluster-api/records.ts';
import { ec2NodeClass } from '../../shared/providers/ec2/api/ec2-node-class.ts';
import { TAG } from '../../shared/providers/ec2/api/tag-keys.ts';
import { caHash, ec2ClassHash } from '../../shared/providers/ec2/catalog/class-traits.ts';
import { memoryBucket, memoryTable } from '../../shared/state/backends/memory.ts';
import { getBlob } from '../../shared/state/blob-cache.ts';
import { peekLeaseTable } from '../../shared/state/lease-table.ts';
import { readPin } from '../../shared/state/pinned-identity.ts';
import { decodeSnapshot } from '../../shared/state/snapshot.ts';
import { createBlobs, createStore } from '../../shared/state/store.ts';
import { viewOf } from '../../shared/view/reader.ts';
import { runJoiner } from '../cli/run-joiner.ts';

// The samples are what the first release stored, and deployments still hold the like. Never edit one to make a test
// pass: keep reading it, or give the format a new version and add a sample of that.
const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const textOf = (path: string) => readFileSync(ROOT + path, 'utf8');
const first = JSON.parse(textOf('test/formats/v1/data/stored.json'));
const added = JSON.parse(textOf('test/formats/v1/data/added.json'));
const stored = { ...first, table: { ...first.table, ...added.table }, bucket: { ...first.bucket, ...added.bucket } };
const snapshotFile = textOf('test/formats/v1/data/snapshot-file.json');
const objects = JSON.parse(snapshotFile).items;
const view = viewOf(objects, 0);
const page = textOf('docs/formats.md');

const ports = { table: memoryTable(clock), bucket: memoryBucket(), clock };
const blobs = createBlobs(ports.bucket, 'sandbox');
for (const [key, value] of Object.entries(stored.table))
  await ports.table.put('sandbox', key, { value: JSON.stringify(value), revision: '1' });
for (const [key, value] of Object.entries(stored.bucket))
  await blobs.put(key, (key.endsWith('.gz') ? gzipSync : Buffer.from)(JSON.stringify(value)));

/** Found in the source, so that a new family cannot go without a sample. */
const DEFINITION = /const ([A-Z_]+)(?:: (?:RecordType|BlobType|Part)<| = (?:datedRecord|recordType)\()/g;
const families = [];
for (const path of globSync('{shared,functions}/**/*.ts', { cwd: ROOT })) {
  for (const [, name] of textOf(path).matchAll(DEFINITION)) {
    const type = (await import(ROOT + path))[name];
    if (!type) throw new Error(`Export ${name} from ${path}, so that its stored form can be checked.`);
    families.push(type);
  }
}

describe('the table and the bucket', () => {
  it('hold families that the source defines', () => {
    expect(families.length).toBeGreaterThan(20);
  });

  it.each(families)('$name is documented, and its sample is read with nothing lost', async (type) => {
    const prefix = `${type.name}/v${type.version}/`;
    const path = Object.keys({ ...stored.table, ...stored.bucket }).find((key) => key.startsWith(prefix));
    expect(page).toContain(`\`${type.name}\``);
    expect(path, `a sample under ${prefix}`).toBeDefined();
    const key = path.slice(prefix.length).replace(/\.json\.gz$/, '');
    const value = await (path in stored.table
      ? createStore(ports, 'sandbox').get(type, key)
      : getBlob(blobs, type, { key }));
    const sample = stored.table[path] ?? stored.bucket[path];
    // Labels are shared by index, which a parse undoes.
    if (type.name === 'offers') expect(value.offer.types[0].offerings[0].labels).toEqual(sample.labelSets[0]);
    else expect({ value }).toMatchObject({ value: sample });
  });

  it('give the ledger and the pinned identity', async () => {
    const leaseTable = await peekLeaseTable(ports.table, 'sandbox');
    expect(leaseTable.relay).toMatchObject(stored.table['ledger/v1/relay']);
    expect(leaseTable.lease('provision')).toMatchObject(stored.table['ledger/v1/provision']);
    expect(await readPin(ports, 'sandbox')).toEqual(stored.bucket['identity.json']);
  });

  it("give the relay's first checkpoint whole, and mark it for a fresh list", () => {
    const mirror = new Mirror(() => {});
    for (const object of objects) mirror.put(object.kind, object);
    const today = decodeSnapshot(mirror.encode('uid'), createInterner());
    const frozen = decodeSnapshot(
      gzipSync(textOf('test/formats/v1/data/relay-snapshot.jsonl').trim()),
      createInterner(),
    );
    const byKind = ({ entries }) => Object.fromEntries(entries);

    expect([frozen.isOutdated, today.isOutdated]).toEqual([true, undefined]);
    expect(byKind(today)).toMatchObject(byKind(frozen));
    expect([...frozen.entries.keys()]).toEqual([...today.entries.keys()]);
  });
});

it('reads the records on pools and classes', () => {
  for (const record of [ROLLOUT, FAILED_IMAGES]) {
    const written = record.write(record.read({ metadata: { annotations: added.annotations } }));
    for (const [key, text] of Object.entries(written)) {
      expect(JSON.parse(text)).toEqual(JSON.parse(added.annotations[key]));
      expect(page).toContain(`\`${key}\``);
    }
  }
});

it('reads queued messages, events, parameters and what CloudFormation keeps', () => {
  for (const message of stored.messages) expect(loopMessage.parse(message)).toMatchObject(message);
  for (const step of stored.installations) expect(installation.parse(step)).toMatchObject(step);
  expect(outgoingOf(stored.event.reason).parse(stored.event)).toMatchObject(stored.event);
  expect(clusterConfig.parse(stored.parameter)).toMatchObject({
    ...stored.parameter,
    settings: { batchIdle: 2000, nodeRepair: true },
  });
});

describe('a claim', () => {
  const [claim] = view.claims;

  it('has every record read, and written back with nothing lost', () => {
    const annotated = { metadata: { annotations: stored.claimRecords } };
    const records = [LAUNCH, MACHINE, REMOVAL, MAINTENANCE, MOVE, BACKOFF, PODS_SEEN];
    const written = Object.assign({}, ...records.map((record) => record.write(record.read(annotated))));
    for (const [key, text] of Object.entries(stored.claimRecords)) {
      const { version: _, ...fields } = JSON.parse(text);
      expect(JSON.parse(written[key])).toMatchObject(fields);
      expect(page).toContain(`\`${key}\``);
    }
  });

  it('still names the shape of the pods that it was bought for', () => {
    const { shape } = view.pods.find(({ name }) => name.startsWith('web-'));
    expect([...plannedPodsOf(claim)]).toEqual([[shape.id, 1]]);
  });

  it('and its instance have the hashes that their pool and class get today, so an upgrade drifts nothing', () => {
    const nodeClass = ec2NodeClass.parse(objects.find(({ kind }) => kind === 'EC2NodeClass'));
    expect(recordedPoolHash(claim)).toBe(poolHash(view.pools[0]));
    expect(MACHINE.read(claim).traits.NodeClassDrift).toBe(ec2ClassHash(nodeClass));
    expect(stored.instanceTags).toMatchObject({
      [TAG.classHash]: ec2ClassHash(nodeClass),
      [TAG.caHash]: caHash('Y2E='),
      [TAG.clusterUid]: stored.bucket['identity.json'].nodes,
      [TAG.launchId]: LAUNCH.read(claim).id,
      [TAG.nodeClaim]: claim.metadata.name,
    });
  });
});

it("reads what was written on Cluster API's groups and Machines", () => {
  const { group, machine } = stored.clusterApi;
  const { annotations } = ledgerPatch(ledgerOf({ metadata: { annotations: group } })).metadata;
  expect(JSON.parse(annotations['joiner.sh/ledger'])).toMatchObject(JSON.parse(group['joiner.sh/ledger']));
  expect(toMachine({ metadata: { name: 'workers-a', ...machine }, spec: {}, status: {} })).toMatchObject([
    { launchId: 'x7k2p', claimName: 'general-x7k2p', instanceType: 'workers' },
  ]);
});

it('plans from a snapshot file, and finds its node in order', async () => {
  // As the first release had it. Cheaper spot is a saving, and no drift.
  const { code, json } = await runJoiner(['plan', '-f', '-', '-o', 'json', '--set', 'spotToSpotConsolidation=false'], {
    stdin: snapshotFile,
  });
  expect(code).toBe(0);
  expect(json()).toMatchObject({ launch: [], kept: [{ node: view.nodes[0].name }] });
  expect(json().disrupt).toEqual([]);
});
