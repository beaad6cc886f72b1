import { CONTROL, isKarpenters, karpenterAmong, listLeases, readSwitches } from '../../shared/cluster/control.ts';
import { isLive } from '../../shared/kube/lease.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { describePause, pausesIn, resumeCommandOf } from '../../shared/model/pauses.ts';
import { type Check, error, type Finding, warning } from './finding.ts';

const where = 'This cluster';

/** Whether Joiner is at work here, and whether anything else is. */
export const checkController: Check = async ({ kube, clock, objects, config, isServed }) => {
  const [leases, switches] = await Promise.all([listLeases(kube), readSwitches(kube)]);
  const adopted = switches.ownership === 'adopted';
  const karpenter = karpenterAmong(leases, adopted, clock.now());
  const theirClaims =
    !adopted && !isServed && objects.some((each) => each.kind === KIND.nodeClaim.kind && isKarpenters(each));
  const findings: Finding[] = [];
  if (config?.cluster.mode === 'observe') {
    findings.push(
      warning('ObserveMode', {
        where,
        problem: 'Its mode is observe, so Joiner buys and removes nothing.',
        fix: 'Set mode: active in joiner.yaml when you are ready.',
      }),
    );
  } else if (switches.ownership === 'released') {
    findings.push(
      error('Released', {
        where,
        problem: 'It was handed back to Karpenter, so Joiner only observes it.',
        fix: 'Run "joiner adopt" to take over again.',
      }),
    );
  } else if (karpenter || theirClaims) {
    const code = karpenter?.facts.code ?? 'KarpenterClaims';
    const problem =
      code === 'KarpenterRunning'
        ? 'Karpenter is running here, so Joiner only observes.'
        : 'Karpenter has run here, so Joiner only observes.';
    findings.push(error(code, { where, problem, fix: 'Scale Karpenter to zero, then run "joiner adopt".' }));
  } else if (!isServed) {
    findings.push(
      error('JoinerSilent', {
        where: `Lease/${CONTROL.namespace}/${CONTROL.name}`,
        problem: 'No deployment has renewed it lately, so Joiner is not deployed for this cluster or cannot reach it.',
        fix: "Deploy it. If it is deployed, see the other findings and ClusterUnreachable in the functions' logs.",
      }),
    );
  }
  for (const pause of pausesIn(switches, clock.now())) {
    const effect = pause.disruptionOnly ? 'No node is replaced.' : 'Pending pods get no nodes there.';
    findings.push(
      warning('Paused', {
        where,
        problem: `${describePause(pause)} ${effect}`,
        fix: `Run "${resumeCommandOf(pause)}".`,
      }),
    );
  }
  const autoscaler = leases.find((each) => each.metadata.name === 'cluster-autoscaler' && isLive(each, clock.now()));
  if (autoscaler) {
    findings.push(
      warning('ClusterAutoscalerRunning', {
        where: `Lease/${autoscaler.metadata.namespace}/cluster-autoscaler`,
        problem: 'Cluster Autoscaler is running too, so one pending pod can get a node from each.',
        fix: 'Scale it to zero, or taint its groups so that no pod suits both.',
      }),
    );
  }
  return findings;
};
