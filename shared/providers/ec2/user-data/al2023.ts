import { isMap, parseAllDocuments, stringify } from 'yaml';
import { type Bootstrap, nodeLabelsFlag, UserDataError } from './bootstrap.ts';
import { contentTypeOf, formatMime, isMime, type MimePart, mimePart, parseMime, plainPart } from './mime.ts';
import { standbyPart } from './standby.ts';

const NODE_CONFIG = 'application/node.eks.aws';

/** nodeadm reads one document from each part, so each NodeConfig gets a part of its own. */
function nodeConfigsIn(part: MimePart): MimePart[] {
  if (!contentTypeOf(part).startsWith(NODE_CONFIG) || /^Content-Transfer-Encoding:\s*base64/im.test(part.headers))
    return [part];
  const documents = parseAllDocuments(part.body);
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error) {
    const reason = error.message.split('\n')[0]?.replace(/:$/, '');
    throw new UserDataError(`Its NodeConfig is not valid YAML: ${reason}.`, 'Correct it, or no node can join.');
  }
  if (documents.length === 1) return [part];
  return documents
    .filter(({ contents }) => isMap(contents))
    .map(({ range: [start, , end] }) => ({ ...part, body: part.body.slice(start, end) }));
}

function customParts(text: string): MimePart[] {
  if (text.trim() === '') return [];
  const isNodeConfig = !/^\s*#(!|cloud-config)/.test(text) && /^\s*\{|^\s*(apiVersion|kind|spec):/m.test(text);
  const parts = isMime(text) ? parseMime(text) : [isNodeConfig ? mimePart(NODE_CONFIG, text) : plainPart(text)];
  return parts.flatMap(nodeConfigsIn);
}

/** nodeadm merges NodeConfigs in order, so the generated one goes last and wins. */
export function al2023UserData({
  cluster,
  labels,
  taints,
  kubelet,
  usesLocalDisks,
  custom,
  standbyImages,
}: Bootstrap): string {
  const nodeConfig = {
    apiVersion: 'node.eks.aws/v1alpha1',
    kind: 'NodeConfig',
    spec: {
      cluster: {
        name: cluster.name,
        apiServerEndpoint: cluster.endpoint,
        certificateAuthority: cluster.caBundle,
        cidr: cluster.serviceCidr,
      },
      instance: usesLocalDisks ? { localStorage: { strategy: 'RAID0' } } : undefined,
      kubelet: {
        config: { ...kubelet, registerWithTaints: taints.map(({ key, value, effect }) => ({ key, value, effect })) },
        flags: [nodeLabelsFlag(labels)],
      },
    },
  };
  // nodeadm reads YAML 1.1, where a bare `no` or `on` is a boolean. A block would lose a line of only spaces.
  const yaml = stringify(nodeConfig, { version: '1.1', lineWidth: 0, blockQuote: false, aliasDuplicateObjects: false });
  const standby = standbyImages ? [standbyPart(standbyImages)] : [];
  return formatMime([...customParts(custom), ...standby, mimePart(NODE_CONFIG, yaml)]);
}
