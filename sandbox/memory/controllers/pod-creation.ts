import { ApiError } from '../kube/api-error.ts';
import { ownedBy, type PodTemplate, type Stored } from '../kube/objects.ts';
import type { ObjectStore } from '../kube/store.ts';

/** A pod that admission refuses is not made, and its owner carries on. */
export function createPod(store: ObjectStore, owner: Stored<unknown>, template: PodTemplate = {}, name?: string): void {
  const { labels, annotations } = template.metadata ?? {};
  const { namespace } = owner.metadata;
  const generateName = `${owner.metadata.name}-`;
  try {
    const metadata = { name, generateName, namespace, labels, annotations, ownerReferences: ownedBy(owner) };
    store.pods.create({ metadata, spec: template.spec });
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
  }
}
