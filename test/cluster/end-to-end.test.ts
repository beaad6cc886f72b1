// @module-tag slow
import { describe, it } from 'vitest';
import { scaleToZero, scaleUp } from '../../sandbox/demo/story.ts';
import { startSandbox } from '../../sandbox/live/sandbox.ts';
import { FEW_TYPES, MACHINES, play } from './short-story.ts';

// One at a time: on two cores, three deployments at once time out in their cold starts.
describe('from no nodes to running pods and back, with no extra instance', () => {
  it.for([
    ['every message is delivered twice', { deliverTwice: true }],
    ['the relay is off', { relay: false, minuteMs: 5000 }],
  ])('when %s', async ([, options], { expect, onTestFinished }) => {
    const sandbox = await startSandbox({ instanceTypes: FEW_TYPES, ...options });
    onTestFinished(sandbox.stop);

    await play(sandbox, [scaleUp, scaleToZero]);

    expect(sandbox.ec2.everLaunched).toHaveLength(MACHINES);
  });

  it('when the table is emptied in the middle of a launch', async ({ expect, onTestFinished }) => {
    const sandbox = await startSandbox({ instanceTypes: FEW_TYPES, minuteMs: 5000 });
    onTestFinished(sandbox.stop);
    let emptied: Promise<number> | undefined;
    sandbox.aws.intercept(({ action }) => {
      if (action === 'ec2:CreateFleet') emptied ??= sandbox.hub.emptyTable();
    });

    await play(sandbox, [scaleUp, scaleToZero]);

    expect(await emptied).toBeGreaterThan(0);
    expect(sandbox.ec2.everLaunched).toHaveLength(MACHINES);
  });
});
