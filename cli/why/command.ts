import type { Command } from 'commander';
import { z } from 'zod';
import type { Regarding } from '../../events/report.ts';
import { unreadableHold } from '../../functions/disrupt/decide/blockers.ts';
import type { DisruptionMoment } from '../../functions/disrupt/decide/decide.ts';
import { KEPT_CODES } from '../../functions/disrupt/decide/kept.ts';
import { standDownOf } from '../../functions/disrupt/decide/stand-down.ts';
import { isPaused, readSwitches } from '../../shared/cluster/control.ts';
import { EVENT_CODE } from '../../shared/cluster/events.ts';
import type { Kube } from '../../shared/kube/kube.ts';
import { hasStatus } from '../../shared/kube/kube.ts';
import { stringMap } from '../../shared/model/api/metadata.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { didYouMean, InputError } from '../../shared/model/input-error.ts';
import { KIND } from '../../shared/model/kinds.ts';
import type { Market } from '../../shared/model/market.ts';
import { toTimestamp } from '../../shared/model/time.ts';
import { connectCluster } from '../cluster.ts';
import type { Host } from '../host.ts';
import { complain, painter, printable } from '../host.ts';
import { type InputOptions, isLive, loadInput, withInputOptions } from '../input/load.ts';
import { outputOption, printData, withExamples } from '../options.ts';
import type { Answer, Recorded } from './decide/answer.ts';
import { whyGone, whyNode } from './decide/node.ts';
import { whyPod } from './decide/pod.ts';

interface Options extends InputOptions {
  readonly output: 'text' | 'json' | 'yaml';
}

interface Subject extends Regarding {
  readonly kind: 'Pod' | 'Node' | 'NodeClaim';
}

const KINDS = { Pod: ['pod', 'pods', 'po'], Node: ['node', 'nodes', 'no'], NodeClaim: ['nodeclaim', 'nodeclaims'] };

export function define(command: Command, host: Host): void {
  withInputOptions(command)
    .argument('<kind>', 'pod, node or nodeclaim; or kind/name')
    .argument('[name]', 'its name')
    .addOption(outputOption(['text', 'json', 'yaml']))
    .action((kind: string, name: string | undefined, options: Options) =>
      run(host, subjectOf(kind, name, options), options),
    );
  withExamples(command, [
    ['Why is this pod waiting?', 'joiner why pod web-7d9f8c6b5-x2k4q -n shop'],
    ['Why is this node still here, or why did it go?', 'joiner why node ip-10-0-1-17.ec2.internal'],
    ['Ask a saved cluster', 'joiner why nodeclaim general-x7k2p -f cluster.json'],
  ]);
}

function subjectOf(typed: string, given: string | undefined, options: Options): Subject {
  const [word = '', ...path] = [typed, given].filter(Boolean).join('/').split('/');
  const kind = (['Pod', 'Node', 'NodeClaim'] as const).find((each) => KINDS[each].includes(word.toLowerCase()));
  const [name, namespace = options.namespace ?? 'default'] = path.reverse();
  if (kind && name) return kind === 'Pod' ? { kind, namespace, name } : { kind, name };
  const problem = kind ? `The ${word}'s name is missing.` : `"${word}" is not a kind that it explains.`;
  throw new InputError({ where: 'joiner why', problem, fix: 'Write "joiner why pod|node|nodeclaim NAME".' });
}

async function run(host: Host, subject: Subject, options: Options): Promise<void> {
  const kube = isLive(options) ? connectCluster(host, options) : undefined;
  const { view, market, now, settings, warnings } = await loadInput(host, options);
  const [events, paused] = await Promise.all([
    kube && ifAllowed(host, 'Events', eventsOf(kube, subject)),
    kube && ifAllowed(host, "Joiner's ConfigMap", readSwitches(kube).then(isPaused)),
  ]);
  const at = { now, settings, standDown: standDownOf({ mode: 'active', paused: paused ?? false }) };
  const answer = explain(view, market, at, subject, events ?? []);
  if (!answer) throw notFound(view, subject, events !== undefined);

  const history = (events ?? []).map(({ at, reason, message }) => ({ time: toTimestamp(at), reason, message }));
  const { code, reason, holder, change } = answer;
  if (options.output === 'text') host.stdout.write(asText(host, subject, answer, history));
  else printData(host, options.output, { ...subject, code, reason, holder, change, history });
  for (const sentence of warnings) complain(host, 'Warning', sentence);
}

function explain(
  view: ClusterView,
  market: Market,
  at: DisruptionMoment,
  subject: Subject,
  events: readonly Recorded[],
): Answer | undefined {
  const isSubject = ({ name, namespace }: Omit<Regarding, 'kind'>) =>
    name === subject.name && namespace === subject.namespace;
  const rejected = view.rejected.find((each) => each.kind === subject.kind && isSubject(each));
  if (rejected) return { ...unreadableHold(rejected), change: KEPT_CODES.Unreadable };
  const { kind, name } = subject;
  if (kind !== 'Pod') return whyNode(view, market, at, { kind, name }) ?? whyGone(events);
  const pod = view.pods.find(isSubject);
  return pod
    ? whyPod(view, market, at, pod, events)
    : whyGone(events.filter(({ reason }) => reason === 'Evicted' || reason === 'Disrupted'));
}

const event = z.object({
  metadata: z.object({ annotations: stringMap.default({}) }),
  involvedObject: z.object({ kind: z.string() }),
  source: z.object({ component: z.literal('joiner') }),
  lastTimestamp: z.string(),
  reason: z.string(),
  message: z.string(),
});

/** Joiner's own, oldest first. */
async function eventsOf(kube: Kube, { kind, namespace = 'default', name }: Subject): Promise<Recorded[]> {
  const listed = await kube.list(KIND.event, { namespace, fieldSelector: `involvedObject.name=${name}` });
  return listed
    .flatMap((each) => event.safeParse(each).data ?? [])
    .filter(({ involvedObject }) => involvedObject.kind === kind)
    .map(({ metadata, lastTimestamp, reason, message }) => ({
      at: Date.parse(lastTimestamp),
      reason,
      message,
      code: metadata.annotations[EVENT_CODE],
    }))
    .sort((a, b) => a.at - b.at);
}

async function ifAllowed<Result>(host: Host, what: string, reading: Promise<Result>): Promise<Result | undefined> {
  try {
    return await reading;
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    complain(host, 'Warning', `You may not read ${what}, so this answer may be incomplete.`);
    return undefined;
  }
}

const nameOf = ({ kind, namespace, name }: Regarding): string => `${kind} ${namespace ? `${namespace}/` : ''}${name}`;

function notFound({ pods, nodes, claims }: ClusterView, subject: Subject, searchedEvents: boolean): InputError {
  const known = { Pod: pods, Node: nodes, NodeClaim: claims.map(({ metadata }) => metadata) }[subject.kind];
  const elsewhere = subject.kind === 'Pod' ? pods.find(({ name }) => name === subject.name) : undefined;
  const guess = elsewhere
    ? `Add "-n ${elsewhere.namespace}".`
    : didYouMean(
        subject.name,
        known.map(({ name }) => name),
      ).trim();
  const older =
    "Kubernetes keeps Events for about an hour; older decisions are in Joiner's logs and EventBridge events.";
  const problem = searchedEvents ? 'It does not exist, and no Event tells of it.' : 'It was not found.';
  const fix = guess || (searchedEvents ? older : 'Check its name.');
  return new InputError({ where: nameOf(subject), problem, fix });
}

const SHOWN_EVENTS = 8;

function asText(host: Host, subject: Subject, answer: Answer, history: readonly Record<string, string>[]): string {
  const paint = painter(host);
  const row = (label: string, text?: string) => (text ? [`${paint('dim', label.padEnd(11))}${printable(text)}`] : []);
  const told = history.slice(-SHOWN_EVENTS).map(({ time, reason, message }) => `${time}  ${reason}: ${message}`);
  return [
    paint('bold', printable(`${nameOf(subject)}: ${answer.code}`)),
    ...row('Cause', answer.reason),
    ...row('Held by', answer.holder && nameOf(answer.holder)),
    ...row('To change', answer.change),
    ...told.flatMap((line, index) => row(index === 0 ? 'History' : '', line)),
    '',
  ].join('\n');
}
