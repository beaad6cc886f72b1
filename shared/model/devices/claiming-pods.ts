import { digest } from '../digest.ts';
import type { KubeObject } from '../kinds.ts';
import { identify } from '../kubernetes/shape.ts';
import { LABEL } from '../labels.ts';
import { memo } from '../memo.ts';
import { isFinished, type Pod, type PodShape } from '../pod.ts';
import { selectorOf } from '../requirements.ts';
import { sumResources } from '../resources.ts';
import { claimFinder, servedResources } from './claims.ts';
import { leastCountsOf } from './counts.ts';
import type { Device, DeviceAlternative, DeviceClaim } from './device.ts';
import { DEVICE_KIND } from './objects.ts';

/** Plans keep the users of one claim together by a label that begins so. No pod has it. */
const SHARING_LABEL = 'joiner.sh/claim-';

type Addition = Partial<
  Pick<PodShape, 'requests' | 'labels' | 'nodeSelector' | 'affinity' | 'unsupported' | 'devices'>
>;

function withAdditions({ id: _, ...shape }: PodShape, additions: readonly Addition[]): PodShape {
  const devices = additions.flatMap((each) => each.devices ?? []);
  return identify({
    ...shape,
    requests: sumResources([shape, ...additions].map(({ requests = {} }) => requests)),
    labels: Object.assign({}, shape.labels, ...additions.map(({ labels }) => labels)),
    nodeSelector: [shape, ...additions].flatMap(({ nodeSelector = [] }) => nodeSelector),
    affinity: [shape, ...additions].flatMap(({ affinity = [] }) => affinity),
    unsupported: additions.flatMap(({ unsupported = [] }) => unsupported),
    ...(devices.length > 0 && { devices }),
  });
}

const extendedClaims = ({ requests }: PodShape, served: ReadonlyMap<string, DeviceAlternative>): DeviceClaim[] =>
  [...served].flatMap(([name, request]) => {
    const count = requests[name];
    return count
      ? { title: `request for ${name}`, requests: [[{ ...request, count }]], constraints: [], isExtendedResource: true }
      : [];
  });

/** The pods, each with its claims in its shape. `known` are all the devices that any node has or would have. */
export function withClaimedDevices(
  pods: readonly Pod[],
  objects: readonly KubeObject[],
  known: readonly Device[],
): Pod[] {
  const find = claimFinder(objects);
  const served = servedResources(objects);
  const users = new Map<string, Pod[]>();
  for (const pod of pods) {
    const named = isFinished(pod)
      ? []
      : (pod.deviceClaims?.filter((each) => each.startsWith(`${DEVICE_KIND.claim.kind}/`)) ?? []);
    for (const claim of named) memo(users, `${pod.namespace}/${claim}`, () => []).push(pod);
  }
  const usersOf = ({ namespace }: Pod, named: string) => users.get(`${namespace}/${named}`) ?? [];

  function additionFor(pod: Pod, named: string): Addition {
    const found = find(pod.namespace, named);
    if ('unsupported' in found) return { unsupported: [`spec.resourceClaims with ${found.unsupported}`] };
    const [first, ...others] = usersOf(pod, named);
    const requests = first && first !== pod ? {} : leastCountsOf(found.claim, known);
    // A lone user gives its devices back when it leaves, so it can go anywhere.
    if (others.length === 0) return { requests, devices: [found.claim] };
    if (found.allocatedOn) return { nodeSelector: found.allocatedOn };
    const sharedAs = SHARING_LABEL + digest([pod.namespace, named]);
    const labels = { [sharedAs]: '' };
    const together = { selector: selectorOf(labels), namespaces: [pod.namespace], topologyKey: LABEL.hostname };
    return { requests, labels, affinity: [together], devices: [{ ...found.claim, sharedAs }] };
  }

  const shapes = new Map<string, PodShape>();
  return pods.map((pod) => {
    const { deviceClaims = [], shape } = pod;
    const key = `${shape.id} ${deviceClaims.map((named) => `${named} ${usersOf(pod, named)[0] === pod}`)}`;
    const claiming = memo(shapes, key, () => {
      const additions = [
        ...deviceClaims.map((named) => additionFor(pod, named)),
        ...extendedClaims(shape, served).map((claim) => ({ devices: [claim] })),
      ];
      return additions.length > 0 ? withAdditions(shape, additions) : shape;
    });
    return claiming.id === shape.id ? pod : { ...pod, shape: claiming };
  });
}
