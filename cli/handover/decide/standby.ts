import type { NodePool } from '../../../shared/model/api/node-pool.ts';
import { STANDBY_CONDITION } from '../../../shared/model/capacity/standby.ts';
import { CAPACITY_ANNOTATIONS } from '../../../shared/model/capacity/terms.ts';
import { conditionOf } from '../../../shared/model/conditions.ts';
import type { Problem } from '../../../shared/model/input-error.ts';

/** Only Joiner knows of stopped instances, so they must go before it does. */
export const standbyRefusals = (pools: readonly NodePool[]): Problem[] =>
  pools
    .filter((pool) => ![undefined, 'Unsupported'].includes(conditionOf(pool, STANDBY_CONDITION)?.reason))
    .map(({ metadata: { name } }) => ({
      where: `NodePool/${name}`,
      problem: 'It keeps standby instances, which nothing would terminate afterwards.',
      fix: `Remove its ${CAPACITY_ANNOTATIONS.standby.key} annotation, and try again once its ${STANDBY_CONDITION} condition has gone.`,
    }));
