import { Stack, Token } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { parseDeployment } from '../shared/config/parse.ts';
import { namesOf } from '../shared/deployment/names.ts';
import { InputError } from '../shared/model/input-error.ts';
import { ClusterStacks } from './cluster-stacks.ts';
import { checkDeployable } from './deployable.ts';
import { NoticeForwarding } from './notices.ts';
import type { JoinerProps } from './props.ts';
import { SiteAccess } from './site/site-access.ts';
import { requireHubPlace, samePlace, sitesOf } from './sites.ts';

/**
 * What the hub needs in another account or region: roles, access entries, and rules that forward notices.
 * It takes the hub's own props and serves the clusters and pool accounts that lie in its stack's env. Deploy it after the hub.
 */
export class JoinerSpoke extends Construct {
  constructor(scope: Construct, id: string, props: JoinerProps) {
    super(scope, id);
    const deployment = parseDeployment(props, this.node.path);
    const hub = requireHubPlace(deployment, this.node.path);
    checkDeployable(deployment, hub, this.node.path);

    const stack = Stack.of(this);
    const spokes = sitesOf(deployment, hub).filter((each) => !samePlace(each, hub));
    const site = spokes.find((each) => samePlace(each, stack));
    if (!site) {
      const here = Token.isUnresolved(stack.account + stack.region)
        ? 'has no env'
        : `is in ${stack.account}/${stack.region}`;
      const places = spokes.map(({ account, region }) => `${account}/${region}`);
      throw new InputError({
        where: `${this.node.path}: clusters`,
        problem: `This stack ${here}, and no spoke is needed there.`,
        fix:
          places.length > 0
            ? `Set the stack's env to ${places.join(' or ')}.`
            : 'Remove it: the hub serves every cluster.',
      });
    }
    new SiteAccess(this, 'Site', { deployment, hub, site, stacks: new ClusterStacks(this, { deployment, hub, site }) });
    new NoticeForwarding(this, 'Notices', { names: namesOf(deployment.name), hub });
  }
}
