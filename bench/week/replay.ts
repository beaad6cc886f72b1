import { loadMarket } from '../../sandbox/aws/ec2/recorded-market.ts';
import type { Billing } from '../../sandbox/aws/savings-plans.ts';
import { simulate, type World, type WorldOptions } from '../../sandbox/memory/world.ts';
import { LABEL } from '../../shared/model/labels.ts';
import { HOUR_MS, SECOND_MS } from '../../shared/model/time.ts';
import { daemonSet, deployment, nodePool } from '../../test/builders/index.ts';
import { MARKET } from '../../test/upstream.ts';
import type { Service } from './traces.ts';

export interface Replay {
  readonly world: World;
  /** `onHour` is called half way through each hour. */
  play(hours: number, onHour: () => void): Promise<void>;
}

/** A trace's services in memory, on the recorded market, with nodes that take a minute to boot. */
export function replayOf(services: readonly Service[], settings: WorldOptions['settings'] = {}): Replay {
  const requirements = [
    { key: LABEL.arch, operator: 'In', values: ['amd64'] },
    { key: 'karpenter.k8s.aws/instance-generation', operator: 'Gt', values: ['3'] },
  ];
  const pool = nodePool('general', { capacityTypes: ['spot', 'on-demand'], requirements });
  const world = simulate([pool, daemonSet('agent')], {
    ...{ settings, market: loadMarket(MARKET, 'us-east-1'), instanceTypes: 'all', shortcut: true },
    nodes: { registerMs: 55 * SECOND_MS },
  });
  for (const { name, requests, replicas } of services) {
    for (const [at, count] of replicas) {
      world.hub.clock.after(at * SECOND_MS, () => {
        if (count > 0) world.apply(deployment(name, { replicas: count, requests }));
        else if (world.get('Deployment', name)) world.delete('Deployment', name);
      });
    }
  }
  return {
    world,
    async play(hours, onHour) {
      for (let hour = 0; hour < hours; hour++) {
        await world.advance({ minutes: 30 });
        onHour();
        await world.advance({ minutes: 30 });
      }
    },
  };
}

/** By the stand-in's own bill, for each hour since the world began. */
export const hourlyBills = (world: World, hours: number): ReturnType<Billing['billFrom']>[] =>
  Array.from({ length: hours }, (_, hour) => world.aws.billing.billFrom(world.startedAt + hour * HOUR_MS));

export const paidIn = ({ onDemand, committed, spot }: ReturnType<Billing['billFrom']>): number =>
  onDemand + committed + spot;
