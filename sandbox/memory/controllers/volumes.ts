import { LABEL } from '../../../shared/model/labels.ts';
import { isFinished, type Node, type Pod, type Volume, type VolumeClaim } from '../kube/objects.ts';
import type { ObjectStore } from '../kube/store.ts';
import type { Manager } from './manager.ts';

export const SELECTED_NODE = 'volume.kubernetes.io/selected-node';

/** Undefined stands for a claim that does not exist. */
export const claimsOf = (store: ObjectStore, { metadata: { namespace }, spec }: Pod): (VolumeClaim | undefined)[] =>
  (spec.volumes ?? []).flatMap(({ persistentVolumeClaim: source }) =>
    source ? [store.volumeClaims.get({ name: source.claimName, namespace })] : [],
  );

export const volumeOf = (store: ObjectStore, claim: VolumeClaim | undefined): Volume | undefined =>
  store.volumes.get({ name: claim?.spec?.volumeName ?? '' });

export const classOf = (store: ObjectStore, { spec }: VolumeClaim): ReturnType<ObjectStore['storageClasses']['get']> =>
  store.storageClasses
    .list()
    .find(({ metadata }) =>
      spec?.storageClassName === undefined
        ? metadata.annotations?.['storageclass.kubernetes.io/is-default-class'] === 'true'
        : metadata.name === spec.storageClassName,
    );

function provision(store: ObjectStore, claim: VolumeClaim, node: Node): void {
  const { name, namespace, uid } = claim.metadata;
  const zones = [{ key: LABEL.zone, operator: 'In', values: [node.metadata.labels?.[LABEL.zone]] }];
  const spec = {
    accessModes: claim.spec?.accessModes,
    capacity: claim.spec?.resources?.requests,
    claimRef: { name, namespace, uid },
    csi: { driver: classOf(store, claim)?.provisioner, volumeHandle: `vol-${store.random.id(17)}` },
    nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: zones }] } },
  };
  const volume = store.volumes.create({ metadata: { name: `pvc-${uid}` }, spec });
  store.volumeClaims.patch(claim.metadata, { spec: { volumeName: volume.metadata.name } });
}

/** A CSI driver: makes a zonal volume for the node that the scheduler chose, attaches it, and is slow to detach it. */
export function runVolumes(manager: Manager, detachMs: number): void {
  const { store } = manager;
  const attachmentsOn = store.attachments.indexBy(({ spec }) => [spec.nodeName]);

  const finishDetach = manager.queue((name: string) => {
    const attachment = store.attachments.get({ name });
    if (!attachment) return;
    store.attachments.patch({ name }, { metadata: { finalizers: null } });
    attach(attachment.spec.nodeName);
  });

  const attach = manager.queue((nodeName: string) => {
    const pods = store.podsOn(nodeName).filter((pod) => !isFinished(pod));
    const volumes = pods.flatMap((pod) => claimsOf(store, pod)).flatMap((claim) => volumeOf(store, claim) ?? []);
    const inUse = new Map(volumes.map((volume) => [`csi-${volume.metadata.name}-${nodeName}`, volume]));
    for (const [name, { metadata, spec }] of inUse) {
      if (!spec?.csi || store.attachments.get({ name })) continue;
      store.attachments.create({
        metadata: { name, finalizers: ['external-attacher/csi'] },
        spec: { attacher: spec.csi.driver, nodeName, source: { persistentVolumeName: metadata.name } },
      });
      store.attachments.patch({ name }, { status: { attached: true } }, 'status');
    }
    for (const { metadata } of attachmentsOn(nodeName)) {
      if (inUse.has(metadata.name) || metadata.deletionTimestamp) continue;
      store.attachments.delete(metadata);
      finishDetach(metadata.name, detachMs);
    }
  });

  manager.control(store.volumeClaims, (claim) => {
    const node = store.nodes.get({ name: claim.metadata.annotations?.[SELECTED_NODE] ?? '' });
    if (claim.spec?.volumeName) store.volumeClaims.patch(claim.metadata, { status: { phase: 'Bound' } }, 'status');
    else if (node) provision(store, claim, node);
    if (node) attach(node.metadata.name);
  });
  store.pods.onChange(({ object: { spec } }) => {
    if (spec.nodeName && spec.volumes?.length) attach(spec.nodeName);
  });
}
