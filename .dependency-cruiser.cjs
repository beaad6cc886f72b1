const anyOf = (...patterns) => `^(${patterns.join('|')})`;
const forbid = (name, comment, from, to) => ({ name, comment, severity: 'error', from, to });

/** Code that decides. It may import only more of the same, and the libraries below. */
const PURE = anyOf(
  'events/',
  'shared/(model|scheduling|deployment|workloads|demand|status|view)/',
  '.*/decide/',
  'shared/history/(concerning|formats)[.]ts',
  'shared/providers/(definition|registered|registry)[.]ts',
  'shared/providers/[^/]+/(api/|catalog/|user-data/|(definition|entry|permissions|node-class)[.]ts)',
);
const PURE_LIBRARIES = 'node_modules/(zod|croner|fastest-levenshtein|yaml|smol-toml|@marcbachmann/cel-js)/';

/** Lowest first. A folder imports only from those before it, so no folders form a circle. */
const LAYERS = [
  'events',
  ...[
    'model',
    'deployment',
    'platform',
    'workloads',
    'scheduling',
    'kube',
    'state',
    'providers',
    'view',
    'config',
    'demand',
    'status',
    'history',
    'cluster',
    'runtime',
    'market',
    'nodeclaims',
  ].map((folder) => `shared/${folder}`),
  'functions',
  'infra',
  'cli',
  'sandbox',
];

const layerRule = (folder, index) =>
  forbid(
    `${folder}-imports-downwards`,
    'Imports point one way.',
    { path: `^${folder}/` },
    {
      pathNot: anyOf('node_modules/', '[^/]+$', ...LAYERS.slice(0, index + 1).map((each) => `${each}/`)),
      dependencyTypesNot: ['core'],
    },
  );

module.exports = {
  forbidden: [
    forbid('no-cycles', 'Modules form a tree.', {}, { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } }),
    ...LAYERS.map(layerRule),
    forbid(
      'every-folder-has-a-layer',
      'Add it to LAYERS.',
      { pathNot: anyOf(...LAYERS.map((each) => `${each}/`)) },
      {},
    ),
    forbid(
      'functions-are-apart',
      'What two functions need belongs in shared.',
      { path: '^functions/([^/]+)/' },
      { path: '^functions/', pathNot: '^functions/$1/' },
    ),
    forbid(
      'commands-only-decide',
      'Only "joiner run" hosts a function. Other commands use what it decides.',
      { path: '^cli/', pathNot: '^cli/run/' },
      { path: '^functions/', pathNot: '/decide/' },
    ),
    forbid(
      'providers-are-apart',
      'The loops reach a provider through the registry.',
      { path: '^(functions|shared)/', pathNot: '^shared/providers/([^/]+/|registered[.]ts)' },
      { path: '^shared/providers/[^/]+/' },
    ),
    forbid(
      'cli-needs-no-cdk',
      'The CLI installs without the CDK.',
      { path: '^(cli|functions|shared)/' },
      { path: 'node_modules/(aws-cdk-lib|constructs|cdk-nag)/' },
    ),
    forbid(
      'only-template-synthesizes',
      'The package has infra/plain built apart, with as much of the CDK as it needs.',
      { path: '^cli/' },
      { path: '^infra/', pathNot: '^infra/plain/synthesize[.]ts' },
    ),
    forbid('decisions-are-pure', 'Decisions do no I/O.', { path: PURE }, { pathNot: [PURE, PURE_LIBRARIES] }),
  ],
  options: {
    parser: 'swc',
    doNotFollow: { path: 'node_modules' },
    preserveSymlinks: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
  },
};
