import { Aws, Stack } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { parseDeployment } from '../shared/config/parse.ts';
import { checkDeployable } from './deployable.ts';
import { Joiner } from './joiner.ts';
import type { JoinerProps } from './props.ts';
import { namesAPlace, requireHubPlace, samePlace, sitesOf } from './sites.ts';
import { JoinerSpoke } from './spoke.ts';

export interface JoinerStacks {
  readonly hub: Stack;
  readonly spokes: readonly Stack[];
}

/** The hub's stack, one for each further account and region, and the clusters' own. `source` names the config in an error. */
export function addJoinerStacks(app: Construct, props: JoinerProps, source = 'Joiner'): JoinerStacks {
  const deployment = parseDeployment(props, source);
  const { name, account, region } = deployment;
  const place = deployment.clusters.some(namesAPlace)
    ? requireHubPlace(deployment, source)
    : { account: account ?? Aws.ACCOUNT_ID, region: region ?? Aws.REGION };
  checkDeployable(deployment, place, source);

  // Indented, the template of 30 clusters would pass CloudFormation's limit on size.
  const suppressTemplateIndentation = true;
  const hub = new Stack(app, name, {
    env: { account, region },
    suppressTemplateIndentation,
    description: 'Joiner: the node autoscaler',
  });
  new Joiner(hub, 'Joiner', props);

  const elsewhere = sitesOf(deployment, place).filter((site) => !samePlace(site, place));
  const spokes = elsewhere.map((site) => {
    const env = { account: site.account, region: site.region };
    const description = 'Joiner: access for the hub';
    const spoke = new Stack(app, `${name}-${env.account}-${env.region}`, {
      env,
      description,
      suppressTemplateIndentation,
    });
    new JoinerSpoke(spoke, 'Spoke', props);
    // EventBridge refuses a rule whose target bus does not yet admit this account.
    spoke.addStackDependency(hub);
    return spoke;
  });
  return { hub, spokes };
}
