import { Logger } from '@aws-lambda-powertools/logger';
import { type ClassState, nodeClassCondition } from '../../functions/resolve/decide/pool-status.ts';
import type { NodeClassSummary } from '../../shared/model/cluster-view.ts';
import { type ConditionChange, conditionOf } from '../../shared/model/conditions.ts';
import { ClassProblem, InputError } from '../../shared/model/input-error.ts';
import { createProviders } from '../../shared/providers/connect.ts';
import { isServed } from '../../shared/providers/registry.ts';
import { memoryBucket, memoryTable } from '../../shared/state/backends/memory.ts';
import { createStore } from '../../shared/state/store.ts';
import { progress } from '../host.ts';
import { ownAccess } from './aws-access.ts';
import { type Check, type DoctorContext, error, type Finding, Skipped, warning } from './finding.ts';

/** A condition's message is a problem and then, in its last sentence, the fix. */
function findingOf(where: string, { reason = 'NotReady', message = '' }: ConditionChange): Finding {
  const text = message.startsWith(`${where}: `) ? message.slice(where.length + 2) : message;
  const [, problem = text, fix = 'See its conditions.'] = /^(.*[.?]) ([A-Z].*)$/s.exec(text) ?? [];
  return error(reason, { where, problem, fix });
}

/** Resolves as Joiner would, with the user's credentials, making nothing. */
async function resolverFor(context: DoctorContext): Promise<(summary: NodeClassSummary) => Promise<Finding[]>> {
  const { host, clock, kube, objects } = context;
  const { aws, resolved: cluster } = await ownAccess(context);
  const store = createStore({ table: memoryTable(clock), clock, newId: () => '' }, cluster.name);
  const logger = new Logger({ logLevel: 'SILENT' });
  const providers = await createProviders({ cluster, aws, store, blobs: memoryBucket(), clock, kube, logger });
  return async ({ ref }) => {
    const where = `${ref.kind}/${ref.name}`;
    const object = objects.find(({ kind, metadata }) => kind === ref.kind && metadata.name === ref.name);
    const provider = object && providers.forClass(object);
    if (!object || !provider) return [unresolved(ref, 'Your credentials are not for its account.')];
    progress(host, `Resolving ${where}...`);
    try {
      const { conditions } = await provider.resolve(object, { readOnly: true });
      return conditions.filter(({ status }) => status === 'False').map((each) => findingOf(where, each));
    } catch (cause) {
      if (!(cause instanceof InputError)) throw cause;
      const code = cause instanceof ClassProblem ? cause.reason : 'InvalidSpec';
      return [code === 'AccessDenied' ? unresolved(ref, 'AWS would not let you look.') : error(code, cause.problem)];
    }
  };
}

const unresolved = ({ kind, name }: NodeClassSummary['ref'], why: string): Finding =>
  warning('NotResolved', {
    where: `${kind}/${name}`,
    problem: `Joiner has not resolved it, and it could not be resolved from here. ${why}`,
    fix: 'Run doctor again once Joiner serves this cluster.',
  });

const isCurrent = ({ metadata }: NodeClassSummary, { observedGeneration }: ConditionChange): boolean =>
  observedGeneration === metadata.generation;

async function classFindings(context: DoctorContext): Promise<Finding[]> {
  const findings: Finding[] = [];
  let resolve: Awaited<ReturnType<typeof resolverFor>> | undefined;
  for (const summary of context.view.nodeClasses.filter(({ metadata }) => !metadata.deletionTimestamp)) {
    const ready = conditionOf(summary, 'Ready');
    if (context.isServed && ready && isCurrent(summary, ready)) {
      const failing = summary.status.conditions.filter(
        (each) => each !== ready && each.status === 'False' && isCurrent(summary, each),
      );
      findings.push(...failing.map((each) => findingOf(`${summary.ref.kind}/${summary.ref.name}`, each)));
      continue;
    }
    resolve ??= await resolverFor(context).catch((cause: unknown) => {
      if (cause instanceof Skipped) return async ({ ref }: NodeClassSummary) => [unresolved(ref, cause.message)];
      throw cause;
    });
    findings.push(...(await resolve(summary)));
  }
  return findings;
}

function poolFindings({ view }: DoctorContext): Finding[] {
  const pools = view.pools.filter(isServed);
  if (pools.length === 0) {
    return [
      warning('NoNodePool', {
        where: 'This cluster',
        problem: 'It has no NodePool for Joiner to launch from.',
        fix: 'Apply one, such as examples/quickstart.yaml.',
      }),
    ];
  }
  const classes = view.nodeClasses.map(
    ({ ref, metadata }): ClassState => ({
      ...ref,
      generation: metadata.generation,
      deleting: metadata.deletionTimestamp !== undefined,
    }),
  );
  return pools.flatMap((pool) => {
    const condition = nodeClassCondition(pool, classes);
    return condition.status === 'False' ? findingOf(`NodePool/${pool.metadata.name}`, condition) : [];
  });
}

/** Objects that cannot be read, selectors that match nothing, and pools with no class. */
export const checkClasses: Check = async (context) => [
  ...context.view.rejected.flatMap(({ problems }) => problems.map((problem) => error('InvalidObject', problem))),
  ...(await classFindings(context)),
  ...poolFindings(context),
];
