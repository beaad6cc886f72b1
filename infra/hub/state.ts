import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import { AttributeType, BillingMode, Table } from 'aws-cdk-lib/aws-dynamodb';
import { BlockPublicAccess, Bucket, BucketEncryption } from 'aws-cdk-lib/aws-s3';
import { StringParameter } from 'aws-cdk-lib/aws-ssm';
import { Construct } from 'constructs';
import type { FunctionName } from '../../shared/deployment/functions.ts';
import { namesOf } from '../../shared/deployment/names.ts';
import type { Deployment } from '../../shared/deployment/schema.ts';
import { acknowledge } from '../acknowledge.ts';
import type { BundledFunction } from '../bundled-function.ts';

const SNAPSHOTS = 'snapshots/';
const HISTORY = 'history/';
const LEDGER = 'ledger/';
/** Enough to compare a month with the same month a year before. */
const LEDGER_DAYS = 400;

/** What only one function writes. */
const OWN_PREFIXES: Partial<Record<FunctionName, string>> = { relay: SNAPSHOTS, disrupt: LEDGER };

/** Leases, timers and caches in a table; snapshots, history and pinned identities in a bucket. */
export class State extends Construct {
  readonly table: Table;
  readonly bucket: Bucket;

  constructor(scope: Construct, id: string, { name, historyDays }: Deployment) {
    super(scope, id);
    const names = namesOf(name);
    this.table = new Table(this, 'Table', {
      tableName: names.table,
      partitionKey: { name: 'pk', type: AttributeType.STRING },
      sortKey: { name: 'sk', type: AttributeType.STRING },
      timeToLiveAttribute: 'expires',
      billingMode: BillingMode.PAY_PER_REQUEST,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    acknowledge(this.table, 'DDB3', 'It holds nothing irreplaceable, and restoring old leases would do harm.');

    this.bucket = new Bucket(this, 'Bucket', {
      encryption: BucketEncryption.S3_MANAGED,
      blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
      enforceSSL: true,
      lifecycleRules: [
        { prefix: SNAPSHOTS, expiration: Duration.days(1) },
        { prefix: HISTORY, expiration: Duration.days(historyDays) },
        { prefix: LEDGER, expiration: Duration.days(Math.max(LEDGER_DAYS, historyDays)) },
      ],
      // CloudFormation cannot delete a bucket that holds objects.
      removalPolicy: RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
    });
    acknowledge(this.bucket, 'S1', 'Only the functions use it, and access logs would outweigh the snapshots.');
    new StringParameter(this, 'BucketName', {
      parameterName: names.bucketParameter,
      stringValue: this.bucket.bucketName,
    });
  }

  grantTo(name: FunctionName, grantee: BundledFunction): void {
    const itemActions = ['GetItem', 'PutItem', 'DeleteItem', 'Query'].map((action) => `dynamodb:${action}`);
    grantee.allow(itemActions, [this.table.tableArn]);
    // Without the right to list, S3 answers a missing object with 403, and an error is never an absence.
    grantee.allow(['s3:ListBucket'], [this.bucket.bucketArn]);
    grantee.allow(['s3:GetObject'], [this.bucket.arnForObjects('*')]);
    const writable = ['clusters/', HISTORY].concat(OWN_PREFIXES[name] ?? []);
    const objects = writable.map((prefix) => this.bucket.arnForObjects(`${prefix}*`));
    grantee.allow(['s3:PutObject'], objects);
    acknowledge(
      grantee.role,
      'IAM5',
      "Objects and parameters are named by cluster, under Joiner's own bucket and path.",
    );
  }
}
