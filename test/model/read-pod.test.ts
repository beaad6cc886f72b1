import { describe, expect, it } from 'vitest';
import { readPod } from '../../shared/model/kubernetes/pod.ts';
import { GIB } from '../../shared/model/resources.ts';
import { tolerates } from '../../shared/model/taints.ts';
import { createReader } from '../../shared/view/reader.ts';
import { pod } from '../builders/index.ts';

const asks = (cpu: number, rest = {}) => ({ name: `c${cpu}`, resources: { requests: { cpu } }, ...rest });
const sidecar = (cpu: number) => asks(cpu, { restartPolicy: 'Always' });
const coresOf = (spec, status?) => readPod(pod('web', { spec, status })).shape.requests.cpu / 1000;

describe('the request rule', () => {
  it.each([
    ['sums the containers', { containers: [asks(1), asks(2)] }, 3],
    ['lets a limit stand in for a missing request', { containers: [{ resources: { limits: { cpu: 2 } } }] }, 2],
    [
      'prefers a request to its limit',
      { containers: [{ resources: { requests: { cpu: 1 }, limits: { cpu: 2 } } }] },
      1,
    ],
    ['takes the largest init container', { containers: [asks(1)], initContainers: [asks(4), asks(3)] }, 4],
    ['adds sidecars to the containers', { containers: [asks(1)], initContainers: [sidecar(2)] }, 3],
    [
      'adds an earlier sidecar to an init container',
      { containers: [asks(1)], initContainers: [sidecar(2), asks(4)] },
      6,
    ],
    ['does not add a later sidecar to it', { containers: [asks(1)], initContainers: [asks(4), sidecar(2)] }, 4],
    ['adds overhead last', { containers: [asks(1)], initContainers: [asks(2)], overhead: { cpu: '250m' } }, 2.25],
    ["puts the pod's own request first", { containers: [asks(1)], resources: { requests: { cpu: 5 } } }, 5],
    ["uses the pod's limit when no container asks", { containers: [{}], resources: { limits: { cpu: 5 } } }, 5],
    ["uses the containers' sum under the pod's limit", { containers: [asks(1)], resources: { limits: { cpu: 5 } } }, 1],
  ])('%s', (_, spec, cores) => expect(coresOf(spec)).toBe(cores));

  it('works out each resource apart, and counts the pod itself', () => {
    const initContainers = [{ resources: { limits: { memory: '4Gi', 'nvidia.com/gpu': 1 } } }];

    expect(readPod(pod('web', { cpu: 1.1, spec: { initContainers } })).shape.requests).toEqual({
      cpu: 1100,
      memory: 4 * GIB,
      'nvidia.com/gpu': 1,
      pods: 1,
    });
  });

  it('holds the larger size during a resize, and the old one if the new is refused', () => {
    const running = (cpu: number) => ({ containerStatuses: [{ name: 'c2', resources: { requests: { cpu } } }] });
    const refused = { conditions: [{ type: 'PodResizePending', status: 'True', reason: 'Infeasible' }] };
    const spec = { containers: [asks(2)] };

    expect([
      coresOf(spec, running(4)),
      coresOf(spec, running(1)),
      coresOf(spec, { ...running(1), ...refused }),
    ]).toEqual([4, 2, 1]);
  });
});

describe("a pod's shape", () => {
  const shapesOf = (...objects) => {
    const read = createReader();
    return new Set(objects.map((object) => read(object).item.shape)).size;
  };

  it('is one object for all pods of a template, bound or not', () => {
    const member = (index: number, options = {}, labels = {}) =>
      pod(`db-${index}`, {
        volumeClaims: [`data-${index}`],
        labels: { 'apps.kubernetes.io/pod-index': `${index}`, ...labels },
        ...options,
      });
    const status = { containerStatuses: [{ name: 'main', resources: { requests: { memory: '128Mi', cpu: '100m' } } }] };

    expect(shapesOf(member(0), member(1, { nodeName: 'a', status }, { 'topology.kubernetes.io/zone': 'b' }))).toBe(1);
  });

  it("leaves out the pin that ties a daemon's pod to its node", () => {
    const on = (nodeName: string) => {
      const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [nodeName] }] }];
      const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
      return { nodeName, affinity };
    };

    expect(
      shapesOf(
        pod('cni-0', { ...on('a'), owner: 'DaemonSet/cni' }),
        pod('cni-1', { ...on('b'), owner: 'DaemonSet/cni' }),
      ),
    ).toBe(1);
    expect(shapesOf(pod('web-0', on('a')), pod('web-1', on('b')))).toBe(2);
  });

  it('does not depend on the order of keys or the spelling of a quantity', () => {
    const first = pod('web', { cpu: '500m', labels: { a: '1', b: '2' }, nodeSelector: { a: '1', b: '2' } });

    expect(
      shapesOf(first, pod('web', { cpu: 0.5, labels: { b: '2', a: '1' }, nodeSelector: { b: '2', a: '1' } })),
    ).toBe(1);
  });

  it('is the same whether or not the API server has folded matchLabelKeys in', () => {
    const spread = (matchExpressions) =>
      pod('web', {
        spread: [{ topologyKey: 'zone', matchLabelKeys: ['app', 'absent'], labelSelector: { matchExpressions } }],
      });
    const folded = [{ key: 'app', operator: 'In', values: ['web'] }];

    expect(readPod(spread([])).shape.spreads[0].selector).toEqual(folded);
    expect(shapesOf(spread([]), spread(folded))).toBe(1);
  });

  it('keeps its id from release to release, since claims record it', () => {
    expect(readPod(pod('web', { spread: ['zone'], onePer: 'host', hostPort: 80 })).shape.id).toBe('501df65c9e4c5d67');
  });

  it('takes every port of a pod on the host network as a host port', () => {
    const containers = [{ ports: [{ containerPort: 53, protocol: 'UDP' }] }];

    expect(readPod(pod('dns', { spec: { containers } })).shape.hostPorts).toEqual([]);
    expect(readPod(pod('dns', { spec: { containers, hostNetwork: true } })).shape.hostPorts).toEqual([
      { ip: '0.0.0.0', port: 53, protocol: 'UDP' },
    ]);
  });

  it('names what cannot be planned for', () => {
    expect(readPod(pod('web', { spec: { resourceClaims: [{ name: 'gpu' }] } })).shape.unsupported).toEqual([
      'spec.resourceClaims',
    ]);
  });
});

it.each([
  [{ 'karpenter.sh/disruption-cost': '7', 'controller.kubernetes.io/pod-deletion-cost': '3' }, 7],
  [{ 'karpenter.sh/disruption-cost': '1.5', 'controller.kubernetes.io/pod-deletion-cost': '3' }, 3],
  [{ 'karpenter.sh/disruption-cost': '4294967296' }, undefined],
  [{ 'controller.kubernetes.io/pod-deletion-cost': '-2147483648' }, undefined],
])('reads %j as a cost of %s', (annotations, cost) =>
  expect(readPod(pod('web', { annotations })).deletionCost).toBe(cost),
);

it.each([
  ['Gt', '900', '950', true],
  ['Gt', '950', '950', false],
  ['Lt', '900', '-5', true],
  ['Lt', '900', '05', false],
  ['Gt', '1', 'high', false],
])('a toleration of %s %s meets a taint of %s: %s', (operator, value, taintValue, isTolerated) => {
  const { tolerations } = readPod(pod('web', { tolerations: [{ key: 'sla', operator, value }] })).shape;

  expect(tolerates(tolerations, { key: 'sla', value: taintValue, effect: 'NoSchedule' })).toBe(isTolerated);
});
