import type { EpochMs } from '../../../shared/model/time.ts';
import type { Instance } from '../../aws/ec2/state.ts';
import type { Quirks } from '../../nodes/ec2-nodes.ts';

/** A line of user data that breaks every pod of the machine that runs it. */
export const BAD_COMMAND = 'iptables --flush';

/** What a seed has done to its world so far. The checks excuse this, and nothing else. */
export class Injected {
  /** When the latest fault began or was mended. */
  lastFaultAt: EpochMs = 0;
  deadZone: string | undefined;
  isClassBroken = false;
  isEditBad = false;
  /** How many images the alias has named, and which of them is bad. */
  releases = 1;
  badRelease: number | undefined;
  /** By instance id, when its kubelet died. */
  readonly deadKubelets = new Map<string, EpochMs>();
  /** By instance id, why a user expects it to go. */
  readonly dueToGo = new Map<string, string>();

  hasBadEdit({ launchedWith }: Instance): boolean {
    return Buffer.from(launchedWith.UserData ?? '', 'base64').includes(BAD_COMMAND);
  }

  breaksPods(instance: Instance): boolean {
    return instance.image.Name?.endsWith(`-r${this.badRelease}`) || this.hasBadEdit(instance);
  }

  quirksOf(instance: Instance): Quirks {
    return { neverRegisters: instance.zone.name === this.deadZone, podsCrash: this.breaksPods(instance) };
  }
}
