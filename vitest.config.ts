import { devNull } from 'node:os';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

// The launcher sets this where no control plane can be installed. Anywhere else, a missing one is a failure.
const inMemoryOnly = process.env.JOINER_WORLD === 'memory';

/** The files with a control plane take longest, and one that started last would leave the other cores idle. */
class ClustersFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification) => (moduleId.includes('/test/cluster/') ? 0 : 1);
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: inMemoryOnly ? ['test/cluster/**'] : [],
    tags: [{ name: 'slow', description: 'Too dear for CI on two cores. `npm run test:all` includes these.' }],
    globalSetup: inMemoryOnly ? [] : ['test/build-bundles.ts'],
    // Time limits only catch a hang. Speed is the benchmarks' business.
    testTimeout: 400_000,
    hookTimeout: 240_000,
    maxWorkers: '100%',
    sequence: { sequencer: ClustersFirst },
    // No test mocks a module, so Node can load each as it does in production, and once for each worker.
    experimental: { viteModuleRunner: false, nodeLoader: false },
    isolate: false,
    // A call that forgets its endpoint or its kubeconfig finds no credentials and no way off this machine.
    env: {
      AWS_ACCESS_KEY_ID: 'sandbox',
      AWS_SECRET_ACCESS_KEY: 'sandbox',
      AWS_SESSION_TOKEN: '',
      AWS_PROFILE: '',
      AWS_REGION: 'us-east-1',
      AWS_CONFIG_FILE: devNull,
      AWS_SHARED_CREDENTIALS_FILE: devNull,
      AWS_ENDPOINT_URL: 'http://127.0.0.1:0',
      AWS_EC2_METADATA_DISABLED: 'true',
      CDK_DISABLE_CLI_TELEMETRY: 'true',
      KUBECONFIG: devNull,
    },
  },
});
