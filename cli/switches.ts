import { CONTROL } from '../shared/cluster/control.ts';
import type { Kube } from '../shared/kube/kube.ts';
import { objectMeta } from '../shared/model/api/metadata.ts';
import { InputError } from '../shared/model/input-error.ts';
import { KIND } from '../shared/model/kinds.ts';

export async function requireInstalled(kube: Kube): Promise<void> {
  if (await kube.get(KIND.namespace, { name: CONTROL.namespace })) return;
  const problem = 'It does not exist, so Joiner is not installed in this cluster.';
  const fix = 'Check --context, or install Joiner first.';
  throw new InputError({ where: `Namespace/${CONTROL.namespace}`, problem, fix });
}

/** Every pass reads these first, so a change acts without a deploy. Null removes a key that is there. */
export async function setSwitches(kube: Kube, data: Readonly<Record<string, string | null>>): Promise<void> {
  await requireInstalled(kube);
  for (;;) {
    const present = await kube.get(KIND.configMap, CONTROL);
    const { outcome } = present
      ? await kube.patch(KIND.configMap, objectMeta.parse(present.metadata), { data })
      : await kube.create(KIND.configMap, { metadata: CONTROL, data });
    if (outcome === 'written') return;
  }
}
