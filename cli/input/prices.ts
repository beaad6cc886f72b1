import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { InputError } from '../../shared/model/input-error.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { LABEL } from '../../shared/model/labels.ts';
import type { Market } from '../../shared/model/market.ts';
import type { Settings } from '../../shared/model/settings.ts';
import type { EpochMs } from '../../shared/model/time.ts';
import { EC2_NODE_CLASS } from '../../shared/providers/ec2/api/ec2-node-class.ts';
import { bundledCatalog } from '../../shared/providers/ec2/catalog/bundled.ts';
import { shareOf } from '../../shared/providers/ec2/catalog/commitments.ts';
import { offlineMarket } from '../../shared/providers/ec2/catalog/offline-market.ts';
import { regionIn, regionOf } from '../../shared/providers/ec2/catalog/regions.ts';
import type { Host } from '../host.ts';
import { plainClass } from './defaults.ts';
import type { Remarks } from './manifests.ts';

const CREDENTIAL_VARIABLES = [
  'AWS_ACCESS_KEY_ID',
  'AWS_PROFILE',
  'AWS_WEB_IDENTITY_TOKEN_FILE',
  'AWS_CONTAINER_CREDENTIALS_FULL_URI',
  'AWS_CONTAINER_CREDENTIALS_RELATIVE_URI',
];

/** Without any of these, the SDK would spend seconds looking for an instance's own credentials. */
const hasCredentials = ({ env, outside }: Host): boolean =>
  outside?.aws !== undefined ||
  CREDENTIAL_VARIABLES.some((name) => env[name]) ||
  ['credentials', 'config'].some((file) => existsSync(join(env.HOME ?? homedir(), '.aws', file)));

interface MarketQuery {
  readonly objects: readonly KubeObject[];
  readonly view: ClusterView;
  readonly settings: Settings;
  readonly askAws: boolean;
  readonly region?: string;
  readonly commitments?: readonly string[];
  readonly now: EpochMs;
}

/** What the input's classes can launch, at live prices where those can be had. */
export async function marketFor(
  host: Host,
  { objects, view, settings, askAws, region: asked, commitments: files, now }: MarketQuery,
  remarks: Remarks,
): Promise<Market> {
  const live = askAws && hasCredentials(host) ? await import('./live-prices.ts') : undefined;
  const zones = view.nodes.flatMap(({ labels }) => labels[LABEL.zone] ?? []);
  const seen = zones.map(regionOf).find(Boolean);
  if (asked && seen && asked !== seen) {
    throw new InputError({
      where: '--region',
      problem: `It is ${asked}, and the nodes are in ${seen}.`,
      fix: 'Leave it out.',
    });
  }
  const region = asked ?? regionIn(view) ?? (live && host.env.AWS_REGION) ?? 'us-east-1';
  const fetched = await live?.fetchPrices(host, region, zones, remarks);
  // A node that no class launched still needs a price. No pool can name this class.
  const needsPriceList = view.nodes.length > 0 && !objects.some(({ kind }) => kind === EC2_NODE_CLASS.kind);
  const classes = needsPriceList ? [...objects, plainClass('(list prices)')] : objects;
  const { market, assumptions, warnings } = offlineMarket(classes, settings, { view, region, ...fetched });
  for (const sentence of assumptions) remarks.assume(sentence);
  for (const sentence of warnings) remarks.warn(sentence);
  if (!files && !fetched?.catalog) return market;

  const { committedMarket, givenCommitments, readPurchased } = await import('./commitments.ts');
  const catalog = { ...(fetched?.catalog ?? bundledCatalog()), region };
  if (files) remarks.assume('Nothing outside this cluster uses the commitments that were given.');
  const found = files
    ? { items: givenCommitments(await readPurchased(host, files, remarks), catalog, remarks), others: [] }
    : await live?.fetchCommitments(host, catalog, view, remarks);
  const { commitmentShare: share } = settings;
  if (!found || share === 0) return market;
  return committedMarket(
    market,
    share === undefined ? found : { items: found.items.map((item) => shareOf(item, share)), others: [] },
    now,
    remarks,
  );
}
