import { App, Validations } from 'aws-cdk-lib';
import { AwsSolutionsChecks } from 'cdk-nag';
import { readDeployment } from '../shared/config/file.ts';
import { InputError } from '../shared/model/input-error.ts';
import { buildBundles } from './bundles/build.ts';
import { addJoinerStacks } from './stacks.ts';

const app = new App();
try {
  const path = String(app.node.tryGetContext('config') ?? 'joiner.yaml');
  const deployment = readDeployment(path);
  await buildBundles();
  addJoinerStacks(app, deployment, path);
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  console.error(error.message);
  process.exit(1);
}
