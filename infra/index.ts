export { Joiner } from './joiner.ts';
export type { ClusterProps, JoinerProps } from './props.ts';
export { JoinerSpoke } from './spoke.ts';
export { addJoinerStacks, type JoinerStacks } from './stacks.ts';
