import { EVENT_SOURCE } from '../../events/outgoing.ts';
import { SECOND_MS } from '../../shared/model/time.ts';
import { isDeleting } from '../memory/kube/objects.ts';
import type { World } from '../memory/world.ts';

const ROUTINE = /^(dynamodb|sqs|s3|events|ssm|eks|sts):|:(get|list|watch|Describe|Get)|create events/;

/** Prints a seed as it plays: what is done to the world, each mishap, and what Joiner writes and says. */
export function narrator(world: World, everyCall: boolean): (what: string) => void {
  const line = (who: string, what: string) =>
    console.log(`${((world.now - world.startedAt) / SECOND_MS).toFixed(3).padStart(9)}  ${who.padEnd(9)}  ${what}`);
  const { network, aws } = world.hub;
  network.onMishap = (call, mishap) => line(call.by, `!! ${call.action} ${JSON.stringify(mishap)}`);
  network.onCall(({ by, action, path, body }, { status }) => {
    if (!everyCall && ROUTINE.test(action)) return;
    const name = action.startsWith('kube:') ? path.split('?')[0]?.split('/').slice(-2).join('/') : '';
    line(by, `${action} ${name} -> ${status} ${everyCall ? body.toString().slice(0, 1000) : ''}`);
  });
  aws.events.addRule('joiner', { source: [EVENT_SOURCE] }, ({ detail }) => {
    const { function: by, reason, message } = Object(detail);
    line(by, `says ${reason}: ${message}`);
  });
  world.ec2.onChange(({ id, state, spec, capacityType }) =>
    line('EC2', `${id} (${spec.name}, ${capacityType}) is ${state}`),
  );
  for (const { store } of world.clusters) {
    store.onChange(({ resource: { kind } }, { type, object, before }) => {
      if (!['Node', 'NodeClaim', 'Pod', 'Machine'].includes(kind)) return;
      const [node, nodeBefore] = [object, before].map((each) => Object(each?.spec).nodeName);
      const news = {
        ADDED: 'is created',
        DELETED: 'is gone',
        MODIFIED: node === nodeBefore ? undefined : `is bound to ${node}`,
      };
      const what = news[type] ?? (before && isDeleting(object) && !isDeleting(before) && 'is being deleted');
      if (what) line('cluster', `${kind} ${object.metadata.name} ${what}`);
    });
  }
  return (what) => line('seed', `** ${what}`);
}
