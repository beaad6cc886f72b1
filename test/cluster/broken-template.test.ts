// @module-tag slow
import { describe, it } from 'vitest';
import { scaleUp, spotWarning } from '../../sandbox/demo/story.ts';
import { startSandbox } from '../../sandbox/live/sandbox.ts';
import { FEW_TYPES, play } from './short-story.ts';

describe.concurrent('a mistake in the template fails in the sandbox', () => {
  it('launches nothing without iam:PassRole', async ({ expect, onTestFinished }) => {
    const editStacks = ([hub]) => {
      hub.resources = JSON.parse(JSON.stringify(hub.resources).replaceAll('"iam:PassRole"', '"iam:GetRole"'));
    };
    const sandbox = await startSandbox({ instanceTypes: FEW_TYPES, editStacks });
    onTestFinished(sandbox.stop);
    const refused = new AbortController();
    void sandbox.until('a refusal', () => sandbox.refusals().length > 0).finally(() => refused.abort());

    const story = play(sandbox, [scaleUp], { signal: refused.signal });

    await expect(story).rejects.toThrow(/may not call iam:PassRole on arn:aws:iam::\d+:role\/node-role/);
    expect(sandbox.ec2.everLaunched).toEqual([]);
  });

  it('lets a spot warning run out without its rule', async ({ expect, onTestFinished }) => {
    const editStacks = ([hub]) => {
      const rules = Object.values(hub.resources).filter(({ Type }) => Type === 'AWS::Events::Rule');
      const rule = rules.find(({ Properties }) => /Spot Instance Interruption/.test(JSON.stringify(Properties)));
      rule.Properties.State = 'DISABLED';
    };
    const sandbox = await startSandbox({ instanceTypes: FEW_TYPES, editStacks, ec2: { spotWarningMs: 5000 } });
    onTestFinished(sandbox.stop);

    await expect(play(sandbox, [scaleUp, spotWarning])).rejects.toThrow(/The warning ran out/);
    expect(sandbox.events.map(({ reason }) => reason)).not.toContain('SpotInterrupted');
  });
});
