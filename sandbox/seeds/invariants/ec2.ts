import type { Instance } from '../../aws/ec2/state.ts';
import type { Cluster } from '../../memory/cluster.ts';
import type { Infrastructure, SeenMachine } from './witness.ts';

export function ec2Machines(cluster: Cluster): Infrastructure {
  const { ec2, hub, name } = cluster;
  const doomed = new Set<string>();
  ec2.events.addRule('default', { source: ['aws.ec2'] }, (event) => {
    if (event['detail-type'].includes('Warning')) doomed.add(Object(event.detail)['instance-id']);
  });
  ec2.onChange(({ id, endedBy, state, poweredOff }) => {
    if (endedBy === 'aws' || (state === 'stopping' && !poweredOff)) doomed.add(id);
  });
  const seen = ({ id, tags, restartedAt }: Instance): SeenMachine => ({
    id,
    // A standby instance is owed to no claim until it is started.
    launchId: tags['joiner.sh/standby'] && !restartedAt ? undefined : tags['joiner.sh/launch-id'],
    isOurs: tags[`kubernetes.io/cluster/${name}`] !== undefined,
  });
  const when = (test: (instance: Instance) => unknown) => (listener: (machine: SeenMachine) => void) =>
    void ec2.onChange((instance) => test(instance) && listener(seen(instance)));
  return {
    stateOf(id) {
      const state = ec2.instances.get(id)?.state;
      if (state === undefined || state === 'terminated') return 'gone';
      return state === 'running' ? state : state === 'pending' ? 'starting' : 'ending';
    },
    isDoomed: (id) => doomed.has(id),
    onLaunch: when(({ state, tags }) => state === 'pending' && !tags['joiner.sh/standby'] && hub.network.landing),
    onTermination: when(({ state, endedBy }) => state === 'shutting-down' && endedBy !== 'aws'),
  };
}
