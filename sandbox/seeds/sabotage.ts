import type { World } from '../memory/world.ts';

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
  'no-orphan-guard': (world: World): void => {
    world.fail(({ by, path }) => by === 'collect' && path.includes('/snapshots/'), { code: 'NoSuchKey', status: 404 });
    world.inject(({ action, by }) => by === 'collect' && action === 'kube:list nodes', {
      editReply: (body) => JSON.stringify({ ...JSON.parse(body), items: [] }),
    });
  },
};
export type Sabotage = keyof typeof SABOTAGE;
