import { Token } from 'aws-cdk-lib';
import type { Cluster, Deployment } from '../shared/deployment/schema.ts';
import { InputError } from '../shared/model/input-error.ts';
import { memo } from '../shared/model/memo.ts';
import { providerOf } from '../shared/providers/registry.ts';

export interface Place {
  readonly account: string;
  readonly region: string;
}

export interface PoolAccount {
  readonly cluster: Cluster;
  readonly alias: string;
  readonly nodeRoles: readonly string[];
}

/** One account and region in which nodes run. EC2 tells only that site's default bus about them. */
export interface Site extends Place {
  readonly clusters: Cluster[];
  readonly poolAccounts: PoolAccount[];
}

export const samePlace = (a: Place, b: Place): boolean => a.account === b.account && a.region === b.region;

export const placeOf = (cluster: Cluster, hub: Place): Place => ({
  account: cluster.account ?? hub.account,
  region: cluster.region ?? hub.region,
});

export function sitesOf(deployment: Deployment, hub: Place): Site[] {
  const sites = new Map<string, Site>();
  const siteAt = (place: Place): Site =>
    memo(sites, `${place.account}/${place.region}`, () => ({ ...place, clusters: [], poolAccounts: [] }));
  for (const cluster of deployment.clusters.filter((each) => providerOf(each)?.permissions)) {
    const { region } = placeOf(cluster, hub);
    siteAt(placeOf(cluster, hub)).clusters.push(cluster);
    for (const [alias, { account, nodeRoles }] of Object.entries(cluster.accounts)) {
      siteAt({ account, region }).poolAccounts.push({ cluster, alias, nodeRoles });
    }
  }
  return [...sites.values()];
}

/** A spoke's roles name the hub's account and its rules name the hub's region, so a spoke needs both at synth. */
export function requireHubPlace(hub: Partial<Place>, source: string): Place {
  const [account, region] = [hub.account, hub.region].map((each) => (Token.isUnresolved(each) ? undefined : each));
  if (account && region) return { account, region };
  const problem =
    "A cluster or pool has an account, a region or a stack of its own, so the hub's must be known at synth.";
  const fix = 'Set account and region beside clusters, and the same env on a stack of your own.';
  throw new InputError({ where: `${source}: ${account ? 'region' : 'account'}`, problem, fix });
}

export const namesAPlace = ({ account, region, accounts }: Cluster): boolean =>
  account !== undefined || region !== undefined || Object.keys(accounts).length > 0;
