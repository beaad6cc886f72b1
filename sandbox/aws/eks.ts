import { AwsError, arnIn, notImplemented, type Place, type Service } from './call.ts';
import { jsonError, jsonResponse } from './json-protocol.ts';

export interface EksCluster {
  readonly endpoint: string;
  /** Base64. */
  readonly caBundle: string;
  readonly version: string;
  readonly serviceCidr: string;
  /** @default everywhere */
  readonly publicAccessCidrs?: readonly string[];
  readonly zonalShift?: boolean;
  /** @default 'API' */
  readonly authenticationMode?: 'API' | 'API_AND_CONFIG_MAP' | 'CONFIG_MAP';
}

export interface Eks {
  readonly service: Service;
  readonly clusters: Map<string, EksCluster>;
  /** Kubernetes groups, by `<cluster>/<role ARN>`. */
  readonly accessEntries: Map<string, readonly string[]>;
}

export function createEks(place: Place): Eks {
  const clusters = new Map<string, EksCluster>();
  const accessEntries = new Map<string, readonly string[]>();
  const service: Service = {
    deniedCode: 'AccessDeniedException',
    writeError: jsonError,
    read: ({ method, path }) => ({
      operation: path.endsWith('/access-entries') ? 'ListAccessEntries' : 'DescribeCluster',
      run(call) {
        const line = `${method} ${path}`;
        const [, name = '', entries] =
          /^GET \/clusters\/([^/]+)(\/access-entries)?$/.exec(line) ?? notImplemented(line);
        const arn = arnIn(place, 'eks', `cluster/${name}`);
        call.authorize(arn);
        const found = clusters.get(name);
        if (!found) throw new AwsError('ResourceNotFoundException', `No cluster found for name: ${name}.`, 404);
        if (entries) {
          const keys = [...accessEntries.keys()].filter((key) => key.startsWith(`${name}/`));
          return jsonResponse({ accessEntries: keys.map((key) => key.slice(name.length + 1)) });
        }
        const cluster = {
          name,
          arn,
          status: 'ACTIVE',
          version: found.version,
          endpoint: found.endpoint,
          certificateAuthority: { data: found.caBundle },
          kubernetesNetworkConfig: { ipFamily: 'ipv4', serviceIpv4Cidr: found.serviceCidr },
          accessConfig: { authenticationMode: found.authenticationMode ?? 'API' },
          zonalShiftConfig: found.zonalShift === undefined ? undefined : { enabled: found.zonalShift },
          resourcesVpcConfig: {
            endpointPublicAccess: true,
            publicAccessCidrs: found.publicAccessCidrs ?? ['0.0.0.0/0'],
          },
        };
        return jsonResponse({ cluster });
      },
    }),
  };
  return { service, clusters, accessEntries };
}
