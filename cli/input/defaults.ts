import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { didYouMean } from '../../shared/model/input-error.ts';
import { apiVersionOf, KIND, type Kind, type KubeObject } from '../../shared/model/kinds.ts';
import { isRecord, valueAt } from '../../shared/model/kubernetes/parse.ts';
import { EBS_DRIVER } from '../../shared/model/kubernetes/storage.ts';
import { LABEL } from '../../shared/model/labels.ts';
import { podKey } from '../../shared/model/pod.ts';
import { suitsClaim } from '../../shared/model/storage.ts';
import { EC2_NODE_CLASS } from '../../shared/providers/ec2/api/ec2-node-class.ts';
import { CLASS_KINDS } from '../../shared/providers/registry.ts';
import type { Remarks } from './manifests.ts';

const object = (kind: Kind, name: string, spec: object): KubeObject => ({
  apiVersion: apiVersionOf(kind),
  kind: kind.kind,
  metadata: { name },
  spec,
});

export const plainClass = (name: string): KubeObject =>
  object(EC2_NODE_CLASS, name, {
    role: 'node',
    amiSelectorTerms: [{ alias: 'al2023@latest' }],
    subnetSelectorTerms: [{ tags: { 'karpenter.sh/discovery': '*' } }],
    securityGroupSelectorTerms: [{ tags: { 'karpenter.sh/discovery': '*' } }],
  });

const plainPool = ({ apiVersion = '', kind, metadata }: KubeObject): KubeObject =>
  object(KIND.nodePool, 'default', {
    template: {
      spec: {
        nodeClassRef: { group: apiVersion.split('/')[0], kind, name: metadata.name },
        requirements: [
          { key: LABEL.capacityType, operator: 'In', values: ['on-demand'] },
          { key: LABEL.arch, operator: 'In', values: ['amd64'] },
          { key: 'karpenter.k8s.aws/instance-category', operator: 'NotIn', values: ['t'] },
          { key: 'karpenter.k8s.aws/instance-generation', operator: 'Gt', values: ['2'] },
        ],
      },
    },
  });

/** Adds the pool and the classes without which there would be no answer, and says so. */
export function withDefaultPool(objects: readonly KubeObject[], remarks: Remarks): KubeObject[] {
  const classes = objects.filter(({ kind }) => CLASS_KINDS.some((each) => each.kind === kind));
  const pools = objects.filter(({ kind }) => kind === KIND.nodePool.kind);
  if (pools.length === 0) {
    const nodeClass = classes[0] ?? plainClass('default');
    remarks.warn(
      'There is no NodePool, so this plan uses one called "default": on-demand, amd64, generation 3 or later, and no burstable types. Give your own with -f.',
    );
    return [...objects, ...(classes[0] ? [] : [nodeClass]), plainPool(nodeClass)];
  }

  const added = new Map<string, KubeObject>();
  for (const pool of pools) {
    const ref = valueAt(pool, ['spec', 'template', 'spec', 'nodeClassRef']);
    if (!isRecord(ref) || ref.kind !== EC2_NODE_CLASS.kind) continue;
    const name = String(ref.name);
    const names = classes.flatMap(({ kind, metadata }) => (kind === ref.kind && metadata.name) || []);
    if (names.includes(name)) continue;
    const where = `NodePool/${pool.metadata.name}: spec.template.spec.nodeClassRef.name`;
    if (names.length > 0)
      remarks.warn(
        `${where}: There is no EC2NodeClass "${name}", so the pool launches nothing.${didYouMean(name, names)}`,
      );
    else {
      remarks.warn(
        `${where}: There is no EC2NodeClass "${name}", so this plan uses one with AL2023 and every default.`,
      );
      added.set(name, plainClass(name));
    }
  }
  return [...objects, ...added.values()];
}

/** What Kubernetes would bind as soon as the files were applied: claims to waiting volumes, and those of an Immediate class. */
function withClaimsBound(view: ClusterView, remarks: Remarks): ClusterView {
  const free = new Set(view.volumes.toSorted((a, b) => (a.bytes ?? 0) - (b.bytes ?? 0)));
  const waits = (name?: string) =>
    view.storageClasses.some(
      (each) => each.waitsForConsumer && (name === undefined ? each.isDefault : each.name === name),
    );
  const named = new Set(view.volumeClaims.map(({ volumeName }) => volumeName));
  const volumeClaims = view.volumeClaims.map((claim) => {
    if (claim.volumeName || waits(claim.storageClassName)) return claim;
    const unnamed = [...free].filter(({ name }) => !named.has(name));
    const volume =
      unnamed.find((each) => each.claim === podKey(claim)) ??
      unnamed.find((each) => suitsClaim(each, claim, claim.storageClassName ?? ''));
    return volume && free.delete(volume) ? { ...claim, volumeName: volume.name } : claim;
  });
  const storageClasses = view.storageClasses.map((each) => {
    const isUsed = volumeClaims.some(
      ({ volumeName, storageClassName }) =>
        !volumeName && (storageClassName ?? (each.isDefault && each.name)) === each.name,
    );
    if (each.waitsForConsumer || !isUsed) return each;
    remarks.assume(`StorageClass ${each.name} makes its volumes at once, where their pods can reach them.`);
    return { ...each, waitsForConsumer: true };
  });
  return { ...view, volumeClaims, storageClasses };
}

/** An application's files seldom hold the cluster's StorageClasses. */
export function withDefaultStorage(given: ClusterView, remarks: Remarks): ClusterView {
  const view = withClaimsBound(given, remarks);
  const waiting = view.volumeClaims.filter(
    ({ volumeName, storageClassName }) => !volumeName && storageClassName !== '',
  );
  const isKnown = (name?: string): boolean =>
    view.storageClasses.some((each) => (name ? each.name === name : each.isDefault));
  const missing = [...new Set(waiting.map(({ storageClassName }) => storageClassName))].filter(
    (name) => !isKnown(name),
  );
  if (missing.length === 0) return view;
  remarks.assume("A StorageClass that is not in the input makes EBS volumes, in the zone of the pod's node.");
  const assumed = missing.map((name) => ({
    name: name ?? '(default)',
    driver: EBS_DRIVER,
    isDefault: !name,
    waitsForConsumer: true,
  }));
  return { ...view, storageClasses: [...view.storageClasses, ...assumed] };
}
