import { Environment } from '@marcbachmann/cel-js';
import { memo, once } from '../../../model/memo.ts';
import { QUANTITY, type ResourceList } from '../../../model/resources.ts';
import type { InstanceSpec } from './instance-spec.ts';

const environment = once(() => {
  const made = new Environment().registerVariable('instance_type', 'string');
  for (const name of ['vcpus', 'memory_mib', 'default_enis', 'ips_per_eni', 'max_pods'])
    made.registerVariable(name, 'int');
  for (const left of ['int', 'double']) {
    for (const right of ['int', 'double']) {
      const result = left === right ? left : 'double';
      const cast = result === 'int' ? BigInt : Number;
      made.registerFunction(`min(${left}, ${right}): ${result}`, (a, b) => cast(Math.min(Number(a), Number(b))));
      made.registerFunction(`max(${left}, ${right}): ${result}`, (a, b) => cast(Math.max(Number(a), Number(b))));
    }
  }
  return made;
});

/** Anything that is no quantity, and has a variable or an operator. "1GB" is a slip, and gets other advice. */
export const isExpression = (text: string | number): text is string =>
  typeof text === 'string' && !QUANTITY.test(text.trim()) && /[(*+/?]| - |^\s*[a-z]/.test(text);

/** Why a CEL expression can give a number for no instance type. */
export function faultInExpression(text: string): string | undefined {
  const { valid, type, error } = environment().check(text);
  if (!valid) return error?.message.split('\n')[0];
  return ['int', 'double', 'dyn'].includes(String(type)) ? undefined : `It gives a ${type}`;
}

const PARSED = new Map<string, (variables: object) => unknown>();

/** Undefined if the expression fails for this type, or gives less than zero. */
export function evaluateFor(text: string, spec: InstanceSpec, maxPods: number): number | undefined {
  const variables = {
    instance_type: spec.name,
    vcpus: BigInt(spec.vcpus),
    memory_mib: BigInt(Math.floor(spec.memoryMib)),
    default_enis: BigInt(spec.interfaces),
    ips_per_eni: BigInt(spec.ipv4PerInterface),
    max_pods: BigInt(maxPods),
  };
  try {
    const value = Math.trunc(Number(memo(PARSED, text, () => environment().parse(text))(variables)));
    return value >= 0 && value < 2 ** 31 ? value : undefined;
  } catch {
    return undefined;
  }
}

const roundedUp = (value: number, step: number): number => Math.ceil(value / step) * step;

/** An expression gives a bare number, in Karpenter's unit for the resource. */
const AS_QUANTITY: Readonly<Record<string, (value: number) => string>> = {
  cpu: (value) => `${roundedUp(value, 10)}m`,
  memory: (value) => `${roundedUp(value, 16)}Mi`,
  'ephemeral-storage': (value) => `${value}Gi`,
};

/** With each expression worked out. Undefined if one fails for this type. */
export function reservedFor(
  list: ResourceList,
  spec: InstanceSpec,
  maxPods: number,
): Record<string, string> | undefined {
  const reserved: Record<string, string> = {};
  for (const [name, text] of Object.entries(list)) {
    const value = isExpression(text) ? evaluateFor(text, spec, maxPods) : String(text);
    if (value === undefined) return undefined;
    reserved[name] = typeof value === 'string' ? value : (AS_QUANTITY[name] ?? String)(value);
  }
  return reserved;
}
