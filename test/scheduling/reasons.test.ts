import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { UNPLACED_CODES } from '../../shared/scheduling/schedule.ts';
import { daemonSet, node, nodePool, pod, volume, volumeClaim } from '../builders/index.ts';
import { MARKET, near, plan, requiresNode, rule } from './checked-plan.ts';
import { A, B, CPUS, FAMILY, TYPE, withShortage, ZONE } from './planning.ts';

const general = (options = {}) => nodePool('general', options);
const web = (options = {}) => pod('web', options);
const inA = general({ zones: [A] });
const resident = (name: string, zone: string) => [node(zone, { zone, cordoned: true }), pod(name, { nodeName: zone })];

const CASES = [
  [
    'a mistyped label',
    [general(), web({ nodeSelector: { 'kubernetes.io/arhc': 'amd64' } })],
    'Its nodeSelector asks for kubernetes.io/arhc=amd64, and NodePool general gives it no node with that label. Did you mean "kubernetes.io/arch"?',
  ],
  [
    'a mistyped label of the pool',
    [general({ nodeLabels: { workload: 'web' } }), web({ nodeSelector: { worklaod: 'web' } })],
    'Its nodeSelector asks for worklaod=web, and NodePool general gives it no node with that label. Did you mean "workload"?',
  ],
  [
    'a mistyped instance type',
    [general(), web({ nodeSelector: { [TYPE]: 'm6i.xlarg' } })],
    'Its nodeSelector asks for node.kubernetes.io/instance-type=m6i.xlarg, and NodePool general offers it only c6g.2xlarge, c6g.4xlarge, c6g.8xlarge, c6g.large and 29 more. Did you mean "m6i.xlarge"?',
  ],
  [
    'a mistyped instance type in the pool',
    [general({ instanceTypes: ['m6i.xlrage'] }), web()],
    'NodePool general requires node.kubernetes.io/instance-type=m6i.xlrage, which no instance type meets, as its other requirements and its class leave only c6g.2xlarge, c6g.4xlarge, c6g.8xlarge, c6g.large and 29 more. Did you mean "m6i.xlarge"?',
  ],
  [
    'a mistyped resource',
    [general(), web({ requests: { 'nvidia.com/gpus': 1 } })],
    'It requests 1 nvidia.com/gpus, and no type that NodePool general offers it has any to spare. Did you mean "nvidia.com/gpu"?',
  ],
  [
    'a mistyped toleration',
    [
      general({ taints: [{ key: 'dedicated', effect: 'NoSchedule' }] }),
      web({ tolerations: [{ key: 'dedciated', operator: 'Exists' }] }),
    ],
    'It does not tolerate the taint dedicated:NoSchedule of NodePool general. Did you mean "dedicated"?',
  ],
  [
    'a zone that the pool leaves out, which is no slip',
    [inA, web({ nodeSelector: { [ZONE]: B } })],
    'Its nodeSelector asks for topology.kubernetes.io/zone=us-east-1b, and NodePool general offers it only us-east-1a.',
  ],
  [
    'rules that hold only apart',
    [general(), web({ affinity: requiresNode([rule(FAMILY, 'In', 'inf2'), rule(CPUS, 'Gt', '8')]) })],
    'Its required node affinity asks for karpenter.k8s.aws/instance-cpu Gt [8], and NodePool general offers it only 4.',
  ],
  [
    'a pod that is too large',
    [general({ requirements: { [FAMILY]: ['c6i'] } }), web({ cpu: 40 })],
    'It requests 40 cpu, and the nearest type that NodePool general offers it, c6i.8xlarge, has 31850m cpu left after daemons.',
  ],
  [
    'the pool that comes nearest',
    [
      nodePool('gpu', { weight: 100, taints: [{ key: 'gpu', effect: 'NoSchedule' }] }),
      general({ limits: { cpu: 1 } }),
      web(),
    ],
    'NodePool general has used or planned 0 of its limit of 1 cpu, and this needs 2 more.',
  ],
  [
    'a volume elsewhere',
    [inA, volume('disk', { zone: B }), volumeClaim('data', { volumeName: 'disk' }), web({ volumeClaims: ['data'] })],
    'Its volume default/data asks for topology.kubernetes.io/zone=us-east-1b, and NodePool general offers it only us-east-1a.',
  ],
  [
    "a daemon's port",
    [general(), daemonSet('proxy', { hostPort: 80 }), web({ hostPort: 80 })],
    'It needs host port 80/TCP, which a daemon holds on every node of NodePool general.',
  ],
  [
    'a spread',
    [inA, resident('web-1', A), node(B, { zone: B, cordoned: true }), web({ spread: [ZONE] })],
    'It must spread over topology.kubernetes.io/zone with maxSkew 1 (us-east-1a has 1, us-east-1b has 0), and NodePool general can give it a node only in us-east-1a.',
  ],
  [
    'affinity to a pod elsewhere',
    [inA, resident('db', B), web({ affinity: near('db', ZONE) })],
    'It must share a topology.kubernetes.io/zone with a pod that has app=db; those are in us-east-1b, and NodePool general can give it a node only in us-east-1a.',
  ],
  [
    'affinity to no pod',
    [general(), web({ affinity: near('db', ZONE) })],
    'It must share a topology.kubernetes.io/zone with a pod that has app=db, and no such pod runs or is planned, so NodePool general cannot help.',
  ],
  [
    'anti-affinity',
    [inA, resident('web-1', A), web({ onePer: ZONE })],
    'Pod anti-affinity over topology.kubernetes.io/zone keeps it out of us-east-1a, and NodePool general can give it a node only in us-east-1a.',
  ],
];

describe('a pod without a place is told the rule, the pool and the nearest miss', () => {
  it.each(CASES)('for %s', (_, objects, sentence) => {
    expect(plan(objects).reason).toBe(sentence);
  });

  it('for a shortage', () => {
    expect(plan([general(), web()], { market: withShortage(MARKET, () => true) }).reason).toBe(
      'Nothing that NodePool general offers it can be had just now; for c6g.large (on-demand, us-east-1a): EC2 has none.',
    );
  });
});

it('lists every code in the manual', () => {
  const page = readFileSync('docs/scheduling.md', 'utf8');

  expect(Object.keys(UNPLACED_CODES).filter((code) => !page.includes(`| \`${code}\``))).toEqual([]);
});
