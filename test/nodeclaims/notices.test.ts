import { describe, expect, it } from 'vitest';
import { awsNotice } from '../../events/notices/notice.ts';
import { NOTICE_PATTERNS } from '../../events/notices/patterns.ts';
import { sampleNotice } from '../../events/notices/samples.ts';
import { noticeOf } from '../../shared/nodeclaims/decide/interruption.ts';

const NOW = Date.parse('2026-07-20T12:00:00Z');
const read = (kind, detail = {}) => {
  const sample = sampleNotice(kind);
  return noticeOf(awsNotice.parse({ ...sample, detail: { ...sample.detail, ...detail } }), NOW);
};

it.each(Object.entries(NOTICE_PATTERNS))('the sample %s passes its rule and names its instance', (kind, pattern) => {
  const { source, detail, 'detail-type': type } = sampleNotice(kind);
  expect([pattern.source, pattern['detail-type']]).toEqual([[source], [type]]);
  for (const [field, values] of Object.entries(pattern.detail ?? {})) expect(values).toContain(detail[field]);
  expect(read(kind)).toMatchObject({
    account: '111111111111',
    region: 'us-east-1',
    machineIds: ['i-0123456789abcdef0'],
  });
});

it('a warning gives two minutes, and none before hibernation', () => {
  expect(read('spotWarning').deadline).toBe(NOW + 120_000);
  expect(read('spotWarning', { 'instance-action': 'hibernate' }).deadline).toBe(NOW);
});

describe('a Health event', () => {
  it('is about the account and region in its detail, wherever it was delivered', () => {
    const elsewhere = { affectedAccount: '222222222222', eventRegion: 'eu-west-1' };
    expect(read('health', elsewhere)).toMatchObject({ account: '222222222222', region: 'eu-west-1' });
  });

  it('names only the instances that it still affects', () => {
    const affectedEntities = [
      { entityValue: 'i-0a', status: 'RESOLVED' },
      { entityValue: 'arn:aws:ec2:us-east-1:1:instance/i-0b' },
      { entityValue: 'ami-0c' },
    ];
    expect(read('health', { affectedEntities }).machineIds).toEqual(['i-0b']);
  });

  it.each([{ statusCode: 'closed' }, { eventTypeCategory: 'issue' }, { service: 'RDS' }])(
    'calls for nothing with %o',
    (detail) => {
      expect(read('health', detail)).toBeUndefined();
    },
  );

  it('whose date has passed still leaves time to drain', () => {
    expect(read('health', { startTime: 'Sun, 19 Jul 2026 00:00:00 GMT' }).deadline).toBe(NOW + 15 * 60_000);
  });
});
