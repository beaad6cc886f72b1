import type { Command } from 'commander';
import type { Regarding } from '../../events/report.ts';
import { unreadableHold } from '../../functions/disrupt/decide/blockers.ts';
import type { DisruptionMoment } from '../../functions/disrupt/decide/decide.ts';
import { KEPT_CODES } from '../../functions/disrupt/decide/kept.ts';
import { standDownOf } from '../../functions/disrupt/decide/stand-down.ts';
import { readSwitches } from '../../shared/cluster/control.ts';
import type { Kube } from '../../shared/kube/kube.ts';
import { hasStatus, messageOf } from '../../shared/kube/kube.ts';
import { findByName } from '../../shared/model/api/metadata.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { didYouMean, InputError } from '../../shared/model/input-error.ts';
import { pausesIn } from '../../shared/model/pauses.ts';
import type { Pod } from '../../shared/model/pod.ts';
import { toTimestamp } from '../../shared/model/time.ts';
import { connectCluster } from '../cluster.ts';
import type { Host } from '../host.ts';
import { complain, painter, printable, progress } from '../host.ts';
import { type InputOptions, isLive, loadInput, type PlanInput, withInputOptions } from '../input/load.ts';
import { outputOption, printData, withExamples } from '../options.ts';
import { parseMoment } from '../span.ts';
import type { Answer, Recorded } from './decide/answer.ts';
import { isEnd, whyNodeWent, whyPodWent } from './decide/gone.ts';
import { whyNode } from './decide/node.ts';
import { DEFAULT_SCHEDULER, whyPod } from './decide/pod.ts';
import { whyPool } from './decide/pool.ts';
import { whyWorkload } from './decide/workload.ts';
import { eventsOf, type StoryOptions, storyOf } from './story.ts';
import { KIND_WORDS, subjectOf, type WhySubject } from './subject.ts';

interface Options extends InputOptions, StoryOptions {
  readonly output: 'text' | 'json' | 'yaml';
}

export function define(command: Command, host: Host): void {
  withInputOptions(command)
    .argument('<kind>', `${KIND_WORDS.replaceAll('|', ', ')}; or kind/name`)
    .argument('[name]', 'its name')
    .option('--since <when>', 'how far back to search the history for something that has gone', parseMoment, '90d')
    .option('--from <folder>', "read the history from this folder, and not the deployment's bucket")
    .option('--cluster <name>', "the cluster's name in that history")
    .addOption(outputOption(['text', 'json', 'yaml']))
    .action((kind: string, name: string | undefined, options: Options) =>
      run(host, subjectOf(kind, name, options.namespace), options),
    );
  withExamples(command, [
    ['Why is this pod waiting?', 'joiner why pod web-7d9f8c6b5-x2k4q -n shop'],
    ['Why is this Deployment short of replicas?', 'joiner why deployment web -n shop'],
    ['Why is this node still here, or why did it go?', 'joiner why node ip-10-0-1-17.ec2.internal'],
    ['Why does this pool not grow, or not shrink?', 'joiner why nodepool general'],
    ['Ask a saved cluster', 'joiner why nodeclaim general-x7k2p -f cluster.json'],
  ]);
}

async function run(host: Host, subject: WhySubject, options: Options): Promise<void> {
  const kube = isLive(options) ? connectCluster(host, options) : undefined;
  const input = await loadInput(host, options);
  const { now, settings, warnings } = input;
  const [events = [], switches = {}] = await Promise.all([
    kube && ifAllowed(host, 'Events', eventsOf(kube, subject)),
    kube && ifAllowed(host, "Joiner's ConfigMap", readSwitches(kube)),
  ]);
  const pauses = pausesIn(switches, now);
  const at = { now, settings, pauses, standDown: standDownOf({ mode: 'active', pauses }) };
  const present = explain(input, at, subject, events);
  const { answer, story } = present
    ? { answer: present, story: events }
    : await explainGone(host, kube, subject, events, options);
  if (!answer) throw notFound(input.view, subject, story && options.since);

  const history = (story ?? events).map(({ at, reason, message }) => ({ time: toTimestamp(at), reason, message }));
  const { code, reason, holder, change } = answer;
  if (options.output === 'text') host.stdout.write(asText(host, subject, answer, history));
  else printData(host, options.output, { ...subject, code, reason, holder, change, history });
  for (const sentence of warnings) complain(host, 'Warning', sentence);
}

/** Undefined for a pod that exists only in a file, which no scheduler could have tried. */
function schedulerOf({ objects, whole }: PlanInput, { uid }: Pod): string | undefined {
  const object = whole && uid !== undefined && objects.find(({ metadata }) => metadata.uid === uid);
  return object ? Object(object.spec).schedulerName || DEFAULT_SCHEDULER : undefined;
}

/** Undefined if there is no such object. */
function explain(
  input: PlanInput,
  at: DisruptionMoment,
  subject: WhySubject,
  events: readonly Recorded[],
): Answer | undefined {
  const { view, market } = input;
  const { kind, name } = subject;
  const isSubject = (each: Omit<Regarding, 'kind'>) => each.name === name && each.namespace === subject.namespace;
  const rejected = view.rejected.find((each) => each.kind === kind && isSubject(each));
  if (rejected) return { ...unreadableHold(rejected), change: KEPT_CODES.Unreadable };
  if (kind === 'Node' || kind === 'NodeClaim') return whyNode(view, market, at, { kind, name });

  const ofPod = (pod: Pod, events?: readonly Recorded[]) =>
    whyPod(view, market, at, pod, { events, scheduler: schedulerOf(input, pod) });
  if (kind === 'Pod') {
    const pod = view.pods.find(isSubject);
    return pod && ofPod(pod, events);
  }
  if (kind === 'NodePool') {
    const pool = findByName(view.pools, name);
    return pool && whyPool(view, market, at, pool, ofPod);
  }
  const namesakes = view.workloads.filter((each) => each.kind !== 'ReplicaSet' && isSubject(each));
  const workload = namesakes.find((each) => each.kind === kind);
  // The history knows a workload by its name alone, and would say that this one had been deleted.
  if (!workload && namesakes[0]) {
    const fix = `Write "joiner why ${namesakes[0].kind.toLowerCase()} ${name}".`;
    throw new InputError({ where: nameOf(subject), problem: `It is a ${namesakes[0].kind}.`, fix });
  }
  // The input also has the pods that controllers are expected to make, and in a real cluster those are what is missing.
  const pods = input.whole ? view.pods.filter(({ uid }) => uid !== undefined) : view.pods;
  return workload && whyWorkload({ ...view, pods }, market, at, workload, ofPod);
}

/** Events answer for the last hour, and need no AWS credentials. `story` is absent if the history was not read. */
async function explainGone(
  host: Host,
  kube: Kube | undefined,
  subject: WhySubject,
  events: readonly Recorded[],
  options: Options,
): Promise<{ answer?: Answer; story?: readonly Recorded[] }> {
  function unread(error: unknown): undefined {
    if (error instanceof InputError) throw error;
    complain(
      host,
      'Warning',
      `The history could not be read, which takes AWS credentials for the deployment's bucket. ${messageOf(error)}`,
    );
  }
  const { kind } = subject;
  progress(host, 'Searching the history...');
  const story = events.some(isEnd) ? undefined : await storyOf(host, kube, subject, options).catch(unread);
  progress(host, '');
  const told = story?.length ? story : events;
  const answer = kind === 'Node' || kind === 'NodeClaim' ? whyNodeWent(told) : whyPodWent(told, kind === 'Pod');
  return { answer, story: story && told };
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

function notFound(view: ClusterView, subject: WhySubject, searchedSince?: string): InputError {
  const { kind, name } = subject;
  const others: Readonly<Record<string, readonly Omit<Regarding, 'kind'>[]>> = {
    Pod: view.pods,
    Node: view.nodes,
    NodeClaim: view.claims.map(({ metadata }) => metadata),
    NodePool: view.pools.map(({ metadata }) => metadata),
  };
  const known = others[kind] ?? view.workloads.filter((each) => each.kind === kind);
  const elsewhere = known.find((each) => each.name === name && each.namespace !== subject.namespace);
  const guess = elsewhere
    ? `Add "-n ${elsewhere.namespace}".`
    : didYouMean(
        name,
        known.map((each) => each.name),
      ).trim();
  const problem = searchedSince
    ? `It does not exist, and the history since ${searchedSince} does not tell of it.`
    : 'It was not found.';
  const fix =
    guess ||
    `Check its name${searchedSince ? ', or give an earlier --since' : '. If it has gone, see "joiner history"'}.`;
  return new InputError({ where: nameOf(subject), problem, fix });
}

const SHOWN_EVENTS = 8;

function asText(host: Host, subject: WhySubject, answer: Answer, history: readonly Record<string, string>[]): string {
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
