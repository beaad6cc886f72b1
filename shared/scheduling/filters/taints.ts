import { didYouMean } from '../../model/input-error.ts';
import { tolerates } from '../../model/taints.ts';
import type { NodeLike } from '../snapshot/node-like.ts';
import { untoleratedTaint } from '../snapshot/node-like.ts';
import type { Filter, NodeCheck } from './filter.ts';

export const taints: Filter = {
  stage: 'node',
  checks({ tolerations, avoidsSoftTaints }) {
    const blockingTaint = (node: NodeLike) =>
      avoidsSoftTaints
        ? node.taints.find((taint) => !tolerates(tolerations, taint))
        : untoleratedTaint(node.taints, tolerations);
    const refusal: NodeCheck['refusal'] = ([offer], { title }) => {
      const { key = '', value, effect } = (offer && blockingTaint(offer)) ?? {};
      const hint = tolerations.map((each) => didYouMean(each.key ?? '', [key])).find(Boolean) ?? '';
      const taint = `${key}${value ? `=${value}` : ''}:${effect}`;
      return { code: 'UntoleratedTaint', reason: `It does not tolerate the taint ${taint} of ${title}.${hint}` };
    };
    return [{ passes: (node) => !blockingTaint(node), refusal }];
  },
};
