import { type Manifest, manifest, type Subject } from '../../deployment/manifest.ts';

const flowSubject = ({ kind, ...named }: Subject): object => ({
  kind,
  [{ Group: 'group', User: 'user', ServiceAccount: 'serviceAccount' }[kind]]: named,
});

/** Without it, an IAM identity shares the API server's smallest queue with every human user. */
export const flowSchema = (subjects: readonly Subject[]): Manifest =>
  manifest(
    'flowcontrol.apiserver.k8s.io/v1',
    'FlowSchema',
    { name: 'joiner' },
    {
      spec: {
        matchingPrecedence: 1000,
        priorityLevelConfiguration: { name: 'workload-high' },
        distinguisherMethod: { type: 'ByUser' },
        rules: [
          {
            subjects: subjects.map(flowSubject),
            resourceRules: [
              { verbs: ['*'], apiGroups: ['*'], resources: ['*'], namespaces: ['*'], clusterScope: true },
            ],
          },
        ],
      },
    },
  );
