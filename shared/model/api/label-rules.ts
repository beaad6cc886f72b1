import { z } from 'zod';
import { LABEL } from '../labels.ts';
import { celList, type Rule } from './rule.ts';

const NAME = '[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?';
const DNS_LABEL = '[a-z0-9]([a-z0-9-]*[a-z0-9])?';
const NAME_ADVICE = 'letters, digits, "-", "_" and ".", with a letter or digit at each end';

export const qualifiedName = z
  .string()
  .regex(
    new RegExp(`^(${DNS_LABEL}([.]${DNS_LABEL})*[/])?${NAME}$`),
    `Use ${NAME_ADVICE}, after an optional "domain/".`,
  );

export const labelValue = z
  .string()
  .max(63)
  .regex(new RegExp(`^(${NAME})?$`), `Use ${NAME_ADVICE}.`);

/** A rule for one label key. `cel` is given the name that the key goes by. */
interface KeyRule extends Pick<Rule<string>, 'problem' | 'fix'> {
  readonly cel: (key: string) => string;
  readonly holds: (key: string) => boolean;
}

const reserves = (domain: string, known: readonly string[], fix: string): KeyRule => ({
  cel: (key) => `${key}.find('^[^/]*').endsWith('${domain}') ? ${key} in ${celList(known)} : true`,
  holds: (key) => !key.split('/')[0]?.endsWith(domain) || known.includes(key),
  problem: `The domain ${domain} is reserved, and this key is not one of those that can be used here.`,
  fix,
});

const NOT_HOSTNAME: KeyRule = {
  cel: (key) => `${key} != '${LABEL.hostname}'`,
  holds: (key) => key !== LABEL.hostname,
  problem: `${LABEL.hostname} is not known until a node boots.`,
  fix: 'Remove it.',
};

/** A label domain that a provider keeps to itself. */
export interface LabelDomain {
  readonly name: string;
  /** The keys that a pool or a claim may use. */
  readonly keys: readonly string[];
  /** Those that an instance type and its class decide, which are all that an overlay may use. */
  readonly typeKeys: readonly string[];
}

/** `karpenter` are the keys allowed in Karpenter's own domain. */
export const keyRules = (
  karpenter: readonly string[],
  domains: readonly LabelDomain[],
  allowed: 'keys' | 'typeKeys' = 'keys',
): KeyRule[] => [
  NOT_HOSTNAME,
  reserves('karpenter.sh', karpenter, `Use ${karpenter.join(' or ')}, or a domain of your own.`),
  ...domains.map((domain) =>
    reserves(domain.name, domain[allowed], 'Check its spelling, or use a domain of your own.'),
  ),
];

export const onKey = (rule: KeyRule): Rule<string> => ({ ...rule, cel: rule.cel('self') });

export const onEveryKey = (rule: KeyRule): Rule<Record<string, string>> => ({
  ...rule,
  cel: `self.all(key, ${rule.cel('key')})`,
  holds: (labels) => Object.keys(labels).every(rule.holds),
});
