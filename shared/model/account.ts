import { z } from 'zod';
import type { KubeObject } from './kinds.ts';
import { LABEL } from './labels.ts';

const naming = z.object({ [LABEL.account]: z.string().min(1) });

/** The alias of the account that a node class launches in. Absent means the cluster's own. */
export const accountOf = ({ metadata }: Pick<KubeObject, 'metadata'>): string | undefined =>
  (naming.safeParse(metadata.annotations).data ?? naming.safeParse(metadata.labels).data)?.[LABEL.account];
