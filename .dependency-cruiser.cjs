const PURE = '^shared/(model|scheduling|decisions)/';

const forbid = (name, comment, from, to) => ({ name, comment, severity: 'error', from, to });

module.exports = {
  forbidden: [
    forbid('no-cycles', 'Modules form a tree.', {}, { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } }),
    forbid(
      'events-stand-alone',
      'Schemas import no other layer.',
      { path: '^events/' },
      { path: '^(shared|functions|infra|cli|sandbox|bench|test)/' },
    ),
    forbid(
      'shared-is-below-functions',
      'Imports point one way.',
      { path: '^shared/' },
      { path: '^(functions|infra|cli|sandbox|bench|test)/' },
    ),
    forbid(
      'functions-are-below-apps',
      'Imports point one way.',
      { path: '^functions/' },
      { path: '^(infra|cli|sandbox|bench|test)/' },
    ),
    forbid(
      'functions-are-apart',
      'What two functions need belongs in shared.',
      { path: '^functions/([^/]+)/' },
      { path: '^functions/', pathNot: '^functions/$1/' },
    ),
    forbid(
      'product-knows-no-sandbox',
      'What ships never imports a stand-in.',
      { path: '^(cli|infra)/' },
      { path: '^(sandbox|bench|test)/' },
    ),
    forbid(
      'cli-needs-no-cdk',
      'The CLI installs without the CDK.',
      { path: '^(cli|functions|shared)/' },
      { path: '^infra/|node_modules/(aws-cdk-lib|constructs|cdk-nag)/' },
    ),
    forbid('pure-has-no-node', 'Decisions do no I/O.', { path: PURE }, { dependencyTypes: ['core'] }),
    forbid(
      'pure-has-no-ports',
      'Decisions do no I/O.',
      { path: PURE },
      { path: '^shared/(cluster|providers|runtime)/|node_modules/(@aws-|@smithy|@kubernetes|@middy)' },
    ),
  ],
  options: {
    parser: 'swc',
    doNotFollow: { path: 'node_modules' },
    preserveSymlinks: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
  },
};
