import { expect, it } from 'vitest';
import { createAws } from '../../sandbox/aws/aws.ts';
import { verifyEksToken } from '../../sandbox/aws/eks-token.ts';
import { eksToken } from '../../shared/kube/eks.ts';
import { MINUTE_MS } from '../../shared/model/time.ts';
import { createAwsAccess } from '../../shared/platform/aws.ts';
import { systemClock } from '../../shared/platform/clock.ts';

const NOW = Date.UTC(2026, 6, 20);
const { sts } = createAws({ clock: systemClock, instanceTypes: [] });
const caller = { accountId: '222222222222' };
const credentials = sts.issue(caller);

const mint = (signedWith) =>
  eksToken(
    createAwsAccess({ region: 'us-east-1', sessionName: 'test', credentials: signedWith }),
    { name: 'prod' },
    NOW,
  );

it("takes Joiner's EKS token for its own cluster, for fifteen minutes", async () => {
  const token = await mint(credentials);

  expect(verifyEksToken(token, 'prod', sts, NOW + 14 * MINUTE_MS)).toEqual(caller);
  expect(verifyEksToken(token, 'prod', sts, NOW + 16 * MINUTE_MS)).toBeUndefined();
  expect(verifyEksToken(token, 'staging', sts, NOW)).toBeUndefined();
});

it('refuses a token that was signed with the wrong secret', async () => {
  expect(verifyEksToken(await mint({ ...credentials, secretAccessKey: 'wrong' }), 'prod', sts, NOW)).toBeUndefined();
});
