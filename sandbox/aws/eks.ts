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
  const service: Service = {
    deniedCode: 'AccessDeniedException',
    writeError: jsonError,
    read: ({ method, path }) => ({
      operation: 'DescribeCluster',
      run(call) {
        const name = /^GET \/clusters\/([^/]+)$/.exec(`${method} ${path}`)?.[1] ?? notImplemented(`${method} ${path}`);
        const arn = arnIn(place, 'eks', `cluster/${name}`);
        call.authorize(arn);
        const found = clusters.get(name);
        if (!found) throw new AwsError('ResourceNotFoundException', `No cluster found for name: ${name}.`, 404);
        const cluster = {
          name,
          arn,
          status: 'ACTIVE',
          version: found.version,
          endpoint: found.endpoint,
          certificateAuthority: { data: found.caBundle },
          kubernetesNetworkConfig: { ipFamily: 'ipv4', serviceIpv4Cidr: found.serviceCidr },
          accessConfig: { authenticationMode: found.authenticationMode ?? 'API' },
          resourcesVpcConfig: {
            endpointPublicAccess: true,
            publicAccessCidrs: found.publicAccessCidrs ?? ['0.0.0.0/0'],
          },
        };
        return jsonResponse({ cluster });
      },
    }),
  };
  return { service, clusters, accessEntries: new Map() };
}
