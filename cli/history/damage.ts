import { complain, type Host } from '../host.ts';

export const warnOfDamage =
  (host: Host) =>
  (key: string): void =>
    complain(host, 'Warning', `${key} cannot be read, and is left out. It is damaged, or a later Joiner wrote it.`);
