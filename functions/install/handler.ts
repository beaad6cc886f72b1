import { DescribeClusterCommand, EKSClient, ResourceNotFoundException } from '@aws-sdk/client-eks';
import middy from '@middy/core';
import type { Context } from 'aws-lambda';
import { type Installation, type InstallRequest, installation, installRequest } from '../../events/installation.ts';
import { clusterUidOf } from '../../shared/cluster/identity.ts';
import { createKube } from '../../shared/kube/client.ts';
import { firstBlocker } from '../../shared/kube/eks-preflight.ts';
import { hasStatus, KubeError, messageOf } from '../../shared/kube/kube.ts';
import { InputError } from '../../shared/model/input-error.ts';
import { type EpochMs, SECOND_MS } from '../../shared/model/time.ts';
import type { Ports } from '../../shared/runtime/ports.ts';
import { install, uninstall } from './manifests.ts';

type InstallPorts = Pick<Ports, 'aws' | 'clock' | 'connections' | 'logger'>;
type Step<Name> = Extract<Installation, { step: Name }>;

/** Kept back from the function's time, since an unanswered CloudFormation waits for an hour. */
const ANSWER_MS = 15 * SECOND_MS;
const RETRY_MS = 2 * SECOND_MS;

export const createHandler = (ports: InstallPorts): ((event: unknown, context: Context) => Promise<void>) =>
  middy(async (event: unknown, context: Context) => {
    const request = installRequest.parse(event);
    const deadline = ports.clock.now() + context.getRemainingTimeInMillis() - ANSWER_MS;
    try {
      await answer(request, { Status: 'SUCCESS', PhysicalResourceId: await carryOut(ports, request, deadline) });
    } catch (error) {
      ports.logger.error('The installer failed.', { error, request: request.RequestType });
      // A cluster that has gone, or cannot be reached, must not make its stack impossible to delete.
      const Status = request.RequestType === 'Delete' ? 'SUCCESS' : 'FAILED';
      const PhysicalResourceId = request.PhysicalResourceId ?? 'none';
      await answer(request, { Status, PhysicalResourceId, Reason: explain(error).slice(0, 1000) });
    }
  });

/** Gives the resource's id. CloudFormation deletes the old one after an update that changes it. */
function carryOut(ports: InstallPorts, request: InstallRequest, deadline: EpochMs): Promise<string> {
  const asked = installation.parse(JSON.parse(request.ResourceProperties.Installation));
  if (asked.step === 'preflight') return preflight(ports, request, asked);
  return untilAdmitted(ports, deadline, () => manifests(ports, request, asked, deadline));
}

async function preflight(
  { aws }: InstallPorts,
  request: InstallRequest,
  { clusterName, inVpc }: Step<'preflight'>,
): Promise<string> {
  if (request.RequestType === 'Delete') return request.PhysicalResourceId ?? clusterName;
  const described = await aws
    .client(EKSClient)
    .send(new DescribeClusterCommand({ name: clusterName }))
    .catch((error: unknown) => {
      if (!(error instanceof ResourceNotFoundException)) throw error;
    });
  const blocker = firstBlocker(clusterName, described?.cluster, inVpc);
  if (blocker) throw new InputError(blocker);
  return clusterName;
}

async function manifests(
  ports: InstallPorts,
  request: InstallRequest,
  asked: Step<'manifests'>,
  deadline: EpochMs,
): Promise<string> {
  const { clock } = ports;
  const kube = createKube(ports.connections.open(asked.connection), { clock, deadline });
  const job = { kube, clock, options: asked.options, owner: `${request.StackId}/${request.LogicalResourceId}` };
  if (request.RequestType === 'Delete') {
    const id = request.PhysicalResourceId ?? 'none';
    if (id !== 'none' && id === (await clusterUidOf(kube))) await uninstall(job);
    return id;
  }
  await install(job);
  return clusterUidOf(kube);
}

/** A new access entry or security group rule takes some seconds to work. */
async function untilAdmitted<Result>(
  { clock }: InstallPorts,
  deadline: EpochMs,
  work: () => Promise<Result>,
): Promise<Result> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      const mayPass = error instanceof KubeError && !hasStatus(error, 404) && !hasStatus(error, 422);
      if (!mayPass || clock.now() + 2 * RETRY_MS >= deadline) throw error;
      await clock.sleep(RETRY_MS);
    }
  }
}

function explain(error: unknown): string {
  if (!(error instanceof KubeError)) return messageOf(error);
  if (error.status === undefined)
    return `${error.message}. Check the route and the security group from Joiner's subnets to the API server.`;
  if (error.status === 404) return `${error.message}. Joiner needs Kubernetes 1.30 or later.`;
  if (error.status > 403) return error.message;
  return `${error.message}. The installer needs an administrator's rights: set install: { secretId } in joiner.yaml, or install: false and apply "joiner manifests" yourself.`;
}

async function answer(
  request: InstallRequest,
  result: { Status: string; PhysicalResourceId: string; Reason?: string },
): Promise<void> {
  const { StackId, RequestId, LogicalResourceId } = request;
  const response = await fetch(request.ResponseURL, {
    method: 'PUT',
    // The URL is signed for an empty content type.
    headers: { 'content-type': '' },
    body: JSON.stringify({ ...result, StackId, RequestId, LogicalResourceId }),
    signal: AbortSignal.timeout(ANSWER_MS / 3),
  });
  if (!response.ok) throw new Error(`CloudFormation refused the answer with ${response.status}.`);
}
