import type { SQSRecord } from 'aws-lambda';
import { z } from 'zod';
import { awsNotice } from '../../events/notices/notice.ts';
import type { EpochMs } from '../../shared/model/time.ts';
import { type Notice, noticeOf } from '../../shared/nodeclaims/decide/interruption.ts';
import { openPass } from '../../shared/runtime/pass.ts';
import type { Ports } from '../../shared/runtime/ports.ts';
import { createSqsHandler, type SqsHandler } from '../../shared/runtime/sqs-handler.ts';
import { locate, type NoticeLocation } from './locate.ts';
import { respond } from './respond.ts';

function read({ body }: SQSRecord, now: EpochMs): Notice | Error | undefined {
  try {
    const notice = noticeOf(awsNotice.parse(JSON.parse(body)), now);
    return notice?.machineIds.length ? notice : undefined;
  } catch (cause) {
    const problem = cause instanceof z.ZodError ? z.prettifyError(cause) : 'It is not JSON.';
    return new Error(`Not an EC2 or Health notice: ${body.slice(0, 200)}\n${problem}`, { cause });
  }
}

/** Gives the error of each notice that must come again. */
async function handleAll(ports: Ports, notices: readonly Notice[], endsAt: EpochMs): Promise<Map<Notice, unknown>> {
  const places = await locate(ports, notices);
  const located = new Set(places.flatMap(({ machines = [] }) => machines.map(({ id }) => id)));
  const failures = new Map<Notice, unknown>();

  async function visit(place: NoticeLocation): Promise<void> {
    const { cluster, machines } = place;
    const concerns = ({ machineIds }: Notice) =>
      machineIds.some((id) => (machines ? machines.some((machine) => machine.id === id) : !located.has(id)));
    // A new instance can be missing from EC2's answers, and a warning is too urgent to leave to collect.
    const mayConcern = ({ deadline, machineIds }: Notice) =>
      deadline !== undefined && machineIds.some((id) => !located.has(id));
    const [sure, unsure] = [place.notices.filter(concerns), place.notices.filter(mayConcern)];
    if (sure.length + unsure.length === 0) return;
    try {
      const pass = await openPass(ports, cluster.name, endsAt);
      const failed = await respond(pass, place, unsure.length === 0).finally(() => pass.close());
      for (const [notice, error] of failed) failures.set(notice, error);
    } catch (error) {
      ports.logger.warn('A cluster could not be asked about notices.', { cluster: cluster.name, error });
      for (const notice of sure) failures.set(notice, error);
    }
  }
  await Promise.all(places.map(visit));
  return failures;
}

/** A notice marks its offering and deletes its claim. It takes no lease and reads no snapshot, so nothing delays it. */
export const createHandler = (ports: Ports): SqsHandler =>
  createSqsHandler(ports, ({ records, endsAt }) => {
    const batch = new Map(records.map((record) => [record, read(record, ports.clock.now())]));
    const notices = [...batch.values()].flatMap((each) => (each && !(each instanceof Error) ? [each] : []));
    let failures: Promise<Map<Notice, unknown>> | undefined;
    return async (record) => {
      const notice = batch.get(record);
      if (notice instanceof Error) throw notice;
      if (!notice) return;
      failures ??= handleAll(ports, notices, endsAt);
      if ((await failures).has(notice)) throw (await failures).get(notice);
    };
  });
