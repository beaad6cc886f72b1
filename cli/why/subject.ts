import type { Regarding } from '../../events/report.ts';
import { InputError } from '../../shared/model/input-error.ts';

/** Each kind, by the words that kubectl takes for it. */
const KINDS = {
  Pod: ['pod', 'pods', 'po'],
  Deployment: ['deployment', 'deployments', 'deploy'],
  StatefulSet: ['statefulset', 'statefulsets', 'sts'],
  Job: ['job', 'jobs'],
  Node: ['node', 'nodes', 'no'],
  NodeClaim: ['nodeclaim', 'nodeclaims'],
  NodePool: ['nodepool', 'nodepools', 'pool'],
};

export interface WhySubject extends Regarding {
  readonly kind: keyof typeof KINDS;
}

export const KIND_WORDS: string = Object.values(KINDS)
  .map(([word]) => word)
  .join('|');

export function subjectOf(typed: string, given: string | undefined, chosenNamespace = 'default'): WhySubject {
  const [word = '', ...path] = [typed, given].filter(Boolean).join('/').split('/');
  // "kubectl get -o name" adds the group, as in deployment.apps/web.
  const [bare = ''] = word.toLowerCase().split('.');
  const kind = (Object.keys(KINDS) as WhySubject['kind'][]).find((each) => KINDS[each].includes(bare));
  const [name, namespace = chosenNamespace] = path.reverse();
  if (kind && name) return kind.startsWith('Node') ? { kind, name } : { kind, namespace, name };
  const problem = kind ? `The ${word}'s name is missing.` : `"${word}" is not a kind that it explains.`;
  throw new InputError({ where: 'joiner why', problem, fix: `Write "joiner why ${KIND_WORDS} NAME".` });
}
