import { z } from 'zod';

const connection = z.union([
  z.object({ eks: z.string() }),
  z.object({ secretId: z.string(), context: z.string().optional() }),
]);

const options = z.object({
  surge: z.boolean().optional(),
  holds: z
    .array(z.enum(['nodes', 'pools', 'clusterApi']))
    .readonly()
    .optional(),
  clusterApiNamespace: z.string().optional(),
});

/** What the stack asks of its installer. CloudFormation keeps it, and sends it again to delete the resource. */
export const installation = z.discriminatedUnion('step', [
  z.object({ version: z.literal(1), step: z.literal('preflight'), clusterName: z.string(), inVpc: z.boolean() }),
  z.object({ version: z.literal(1), step: z.literal('manifests'), connection, options, revision: z.string() }),
]);
export type Installation = z.infer<typeof installation>;

/** The parts of CloudFormation's custom resource request that the installer reads. */
export const installRequest = z.object({
  RequestType: z.enum(['Create', 'Update', 'Delete']),
  ResponseURL: z.url(),
  StackId: z.string(),
  RequestId: z.string(),
  LogicalResourceId: z.string(),
  PhysicalResourceId: z.string().optional(),
  ResourceProperties: z.object({ Installation: z.string() }),
});
export type InstallRequest = z.infer<typeof installRequest>;
