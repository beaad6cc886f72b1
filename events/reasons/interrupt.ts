import { z } from 'zod';
import { defineReason } from '../reason.ts';

const facts = z.object({
  nodeClaim: z.string(),
  nodePool: z.string().optional(),
  /** Whether the node is now being replaced and drained. */
  removed: z.boolean(),
  deadline: z.iso.datetime().optional(),
});

const notice = (meaning: string, sample: Partial<z.input<typeof facts>> = {}) =>
  defineReason({
    severity: 'Warning',
    meaning,
    facts,
    sample: { nodeClaim: 'general-x7k2p', nodePool: 'general', removed: true, ...sample },
  });

const deadline = '2026-07-20T12:02:00Z';

export const INTERRUPT_REASONS = {
  SpotInterrupted: notice('EC2 is taking a spot instance back in two minutes.', { deadline }),
  CapacityReservationInstanceInterrupted: notice("A reservation's owner is taking its capacity back.", { deadline }),
  SpotRebalanceRecommendation: notice('A spot instance is likely to be interrupted.', { removed: false }),
  InstanceStopping: notice('A machine is stopping, or has stopped.'),
  InstanceTerminating: notice('Something other than Joiner terminated a machine.'),
  InstanceUnhealthy: notice('A machine has failed its status checks for two minutes.'),
  ScheduledMaintenance: notice('A machine is to be rebooted, stopped or retired.', { removed: false }),
};
