/** Where kOps keeps its clusters, as `joiner.yaml`, a class and the command line all take it. */
export const STATE_STORE = 's3://[a-z0-9][a-z0-9.-]*(?:/[A-Za-z0-9_./-]*)?';
export const STATE_STORE_FIX = 'Write it as KOPS_STATE_STORE has it, such as "s3://my-state-store".';
