import { DO_NOT_REPAIR, LABEL, SAFE_TO_EVICT } from '../../shared/model/labels.ts';
import type { Stored } from '../memory/kube/objects.ts';
import type { Call } from '../memory/network.ts';
import type { World } from '../memory/world.ts';

/** These functions find no snapshot, so they list the cluster, and every object of a kind reaches them edited. */
function misinform(world: World, functions: readonly string[], plural: string, edit: (body: string) => string): void {
  const isFooled = ({ by }: Call) => functions.includes(by);
  world.fail((call) => isFooled(call) && call.path.includes('/snapshots/'), { code: 'NoSuchKey', status: 404 });
  world.inject((call) => isFooled(call) && call.action === `kube:list ${plural}`, { editReply: edit });
}

/** Every write of this family of records lands under another name, so none is ever read back. */
function forget(world: World, family: string): void {
  world.inject('dynamodb:PutItem', { editRequest: (body) => body.replace(`${family}/v`, 'unseen/v') });
}

const annotating = (annotations: object) => (body: string) => {
  const list: { items?: Stored[] } = JSON.parse(body);
  for (const { metadata } of list.items ?? [])
    Object.assign(metadata, { annotations: { ...metadata.annotations, ...annotations } });
  return JSON.stringify(list);
};

/** Ways to take a safeguard from under Joiner, to show that the seeds would miss it. Joiner's code has no such switch. */
export const SABOTAGE = {
  'no-client-token': (world: World): void => {
    world.inject('ec2:CreateFleet', { editRequest: (body) => body.replace(/&?ClientToken=[^&]*/, '') });
  },

  // Every write to a lease succeeds, and no read ever finds one held.
  'no-lease': (world: World): void => {
    const unconditional = (body: string) => {
      const { TableName, Item } = JSON.parse(body);
      return JSON.stringify({ TableName, Item });
    };
    world.inject('dynamodb:PutItem', { editRequest: unconditional });
    world.inject(({ action, by }) => action === 'dynamodb:Query' && by !== 'relay', {
      editReply: (body) => body.replaceAll(/(\\"holder\\":\\"\w+\\",\\"until\\":)\d+(?=\})/g, '$10'),
    });
  },

  // What stops collect from taking a working machine for an orphan is the sight of its Node.
  'no-orphan-guard': (world: World): void =>
    misinform(world, ['collect'], 'nodes', (body) => JSON.stringify({ ...JSON.parse(body), items: [] })),

  'no-budgets': (world: World): void =>
    misinform(world, ['disrupt'], 'nodepools', (body) => body.replaceAll(/\{"nodes":"[\d%]+"\}/g, '{"nodes":"100%"}')),

  'no-do-not-disrupt': (world: World): void =>
    misinform(world, ['disrupt', 'terminate'], 'pods', (body) => body.replaceAll('do-not-disrupt', 'unseen')),

  'no-pod-rules': (world: World): void =>
    misinform(world, ['disrupt', 'terminate'], 'pods', annotating({ [SAFE_TO_EVICT]: 'true' })),

  'no-replacement-first': (world: World): void =>
    misinform(world, ['disrupt'], 'nodepools', annotating({ 'joiner.sh/expiry': 'Immediate' })),

  'no-recovery-check': (world: World): void => forget(world, 'departure'),

  // No failed machine is known to have been in any zone.
  'no-failing-places': (world: World): void => {
    world.inject('kube:list nodeclaims', { editReply: (body) => body.replaceAll(`"${LABEL.zone}":`, '"unseen":') });
  },

  'no-repair': (world: World): void => misinform(world, ['disrupt'], 'nodes', annotating({ [DO_NOT_REPAIR]: 'true' })),

  'no-brake': (world: World): void => forget(world, 'streak'),

  // A group's `replicas` is lowered, and nothing says which Machine is to go.
  'no-delete-mark': (world: World): void => {
    world.inject('kube:patch machines', { editRequest: (body) => body.replace('delete-machine', 'unseen') });
  },
};
export type Sabotage = keyof typeof SABOTAGE;
