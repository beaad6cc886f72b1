import type { EpochMs } from '../../shared/model/time.ts';
import type { Place, Service } from './call.ts';
import { AwsError, arnIn, notImplemented } from './call.ts';
import type { Eks } from './eks.ts';
import { jsonError, jsonResponse } from './json-protocol.ts';

interface Shift {
  readonly zoneId: string;
  /** An autoshift has none, and is listed apart. */
  readonly expiresAt?: EpochMs;
  /** False while another shift of the resource takes precedence. @default true */
  readonly applied?: boolean;
}

/** Application Recovery Controller, for EKS clusters. */
export interface ZonalShifts {
  readonly service: Service;
  /** By cluster name. */
  readonly shifts: Map<string, readonly Shift[]>;
}

export function createZonalShifts(place: Place, eks: Eks): ZonalShifts {
  const shifts = new Map<string, readonly Shift[]>();
  const service: Service = {
    deniedCode: 'AccessDeniedException',
    writeError: jsonError,
    read: ({ method, path }) => ({
      operation: 'GetManagedResource',
      run(call) {
        const line = `${method} ${path}`;
        const [, encoded = ''] = /^GET \/managedresources\/([^/]+)$/.exec(line) ?? notImplemented(line);
        const arn = decodeURIComponent(encoded);
        call.authorize('*', { 'arc-zonal-shift:ResourceIdentifier': arn });
        const name = arn.split('/').at(-1) ?? '';
        if (arn !== arnIn(place, 'eks', `cluster/${name}`) || !eks.clusters.get(name)?.zonalShift) {
          throw new AwsError('ResourceNotFoundException', 'The resource is not a managed resource.', 404);
        }
        const listed = (shifts.get(name) ?? []).map(({ zoneId, expiresAt, applied = true }) => ({
          awayFrom: zoneId,
          appliedStatus: applied ? 'APPLIED' : 'NOT_APPLIED',
          expiryTime: expiresAt && expiresAt / 1000,
        }));
        return jsonResponse({
          arn,
          name,
          appliedWeights: {},
          zonalShifts: listed.filter(({ expiryTime = 0 }) => expiryTime * 1000 > place.clock.now()),
          autoshifts: listed.filter(({ expiryTime }) => expiryTime === undefined),
        });
      },
    }),
  };
  return { service, shifts };
}
