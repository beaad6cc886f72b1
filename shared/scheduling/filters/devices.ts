import { allocate, holdsClaims } from '../../model/devices/allocation.ts';
import type { DeviceClaim } from '../../model/devices/device.ts';
import { matcherOf } from '../../model/devices/selectors.ts';
import type { PodShape } from '../../model/pod.ts';
import type { NodeLike } from '../snapshot/node-like.ts';
import type { Offer } from '../snapshot/offers.ts';
import { listed } from './describe.ts';
import type { Filter } from './filter.ts';

const HINT =
  'Before a node of a type has run, Joiner knows only some of its devices and their attributes. A NodeOverlay can state them.';

/** Whether these pods would all get their devices there, whichever machine it turns out to be. */
export const hasDevicesFor = (node: NodeLike, shapes: readonly PodShape[]): boolean =>
  (node.outcomes ?? [node]).every((each) => holdsClaims(each.devices, shapes));

function reasonFor(claims: readonly DeviceClaim[], offers: readonly Offer[], pool: string): string {
  const lists = [...new Set(offers.map(({ devices }) => devices))].map((devices = []) => devices);
  const isUnmet = (claim: DeviceClaim) => !lists.some((devices) => allocate(devices, [claim]));
  const claim = claims.find(isUnmet);
  if (!claim) return `No type that ${pool} offers it has the devices for all of its claims at once.`;
  if (claim.problem) return `Its ${claim.title} ${claim.problem}`;
  const request = claim.requests.find((each) => isUnmet({ ...claim, requests: [each], constraints: [] }))?.at(-1);
  if (!request) {
    const matching =
      claim.constraints.length > 0
        ? `, with matching ${listed(claim.constraints.map(({ attribute }) => attribute))}`
        : '';
    return `No type that ${pool} offers it has devices for all the requests of its ${claim.title}${matching}. ${HINT}`;
  }
  const most = Math.max(...lists.map((devices) => devices.filter(matcherOf(request)).length));
  const asks = `Its ${claim.title} asks in "${request.name}" for ${request.count === 'All' ? 'all' : request.count} of class ${request.className}`;
  return most > 0
    ? `${asks}, and the types that ${pool} offers it have at most ${most} that match.`
    : `${asks}, and no type that ${pool} offers it has a device that matches. ${HINT}`;
}

/** A pod's own claims. Whether they can be met beside those of the node's other new pods is asked as each is placed. */
export const devices: Filter = {
  stage: 'node',
  checks: ({ deviceClaims }) =>
    deviceClaims
      ? [
          {
            passes: (node) => allocate(node.devices ?? [], deviceClaims) !== undefined,
            refusal: (offers, { title }) => ({
              code: 'DeviceMismatch',
              reason: reasonFor(deviceClaims, offers, title),
            }),
          },
        ]
      : [],
};
