import { findByName } from '../../shared/model/api/metadata.ts';
import { canonicalJson } from '../../shared/model/digest.ts';
import { apiVersionOf, KIND, type KubeObject } from '../../shared/model/kinds.ts';
import { EC2_NODE_CLASS } from '../../shared/providers/ec2/api/ec2-node-class.ts';
import type { Context, NewClass, NewPool } from './conversion.ts';

export interface Pairing {
  readonly classOfPool: ReadonlyMap<NewPool, NewClass>;
  /** What each class became: itself, or one class for each kubelet setting among its pools. */
  readonly variants: ReadonlyMap<NewClass, readonly NewClass[]>;
}

const hasKubelet = ({ kubelet = {} }: NewPool): boolean => Object.keys(kubelet).length > 0;

/** Moves each pool's kubelet settings to its class, copying a class whose pools disagree. */
export function pair(contexts: ReadonlyMap<NewPool, Context>, classes: readonly NewClass[]): Pairing {
  const pools = [...contexts.keys()];
  const all = [...classes, ...pools.flatMap(({ ownClass }) => ownClass ?? [])];
  const taken = new Set([
    ...classes.map(({ metadata }) => metadata.name),
    ...pools.flatMap((pool) => (pool.ownClass ? [] : pool.className)),
  ]);
  function freeName(wanted: string): string {
    let name = wanted;
    for (let suffix = 2; taken.has(name); suffix++) name = `${wanted}-${suffix}`;
    taken.add(name);
    return name;
  }

  const baseOf = (pool: NewPool) => pool.ownClass ?? findByName(classes, pool.className);
  const classOfPool = new Map<NewPool, NewClass>();
  const variants = new Map<NewClass, NewClass[]>();
  for (const base of all) {
    // Pools with no settings come first, so that the class as it was keeps its name.
    const users = pools
      .filter((pool) => baseOf(pool) === base)
      .sort((a, b) => Number(hasKubelet(a)) - Number(hasKubelet(b)));
    const groups = [...Map.groupBy(users, ({ kubelet = {} }) => canonicalJson(kubelet)).values()];
    const made = groups.map((group, index) => {
      const [first] = group;
      const { name = '' } = base.metadata;
      const ownName = index > 0 ? freeName(`${name}-${first?.metadata.name}`) : first?.ownClass ? freeName(name) : name;
      const kubelet = first && hasKubelet(first) ? first.kubelet : undefined;
      const variant = { ...base, metadata: { ...base.metadata, name: ownName }, spec: { ...base.spec, kubelet } };
      for (const pool of group) {
        classOfPool.set(pool, variant);
        const copied = index > 0 ? `, a copy of ${name}, whose other pools have other settings` : '';
        if (kubelet)
          contexts.get(pool)?.changed('kubelet settings', `They are now on ${base.kind}/${ownName}${copied}.`);
      }
      return variant;
    });
    variants.set(base, made.length > 0 ? made : [base]);
  }
  return { classOfPool, variants };
}

export function poolObject(pool: NewPool, nodeClass: NewClass | undefined, context: Context): KubeObject {
  if (!nodeClass && hasKubelet(pool)) {
    context.refuse(
      'kubelet settings',
      `They belong on the class "${pool.className}", which is not among the converted objects.`,
      'Give its file too, with another -f.',
    );
  }
  const { group, kind } = EC2_NODE_CLASS;
  const nodeClassRef = nodeClass
    ? { group: nodeClass.apiVersion.split('/')[0], kind: nodeClass.kind, name: nodeClass.metadata.name }
    : { group, kind, name: pool.className };
  const template = { metadata: pool.templateMetadata, spec: { nodeClassRef, ...pool.templateSpec } };
  const apiVersion = apiVersionOf(KIND.nodePool);
  return { apiVersion, kind: KIND.nodePool.kind, metadata: pool.metadata, spec: { template, ...pool.spec } };
}
