import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { example } from '../providers/ec2/examples.ts';

const JOIN = `kubeadm join 127.0.0.1:6443 --token abcdef.0123456789abcdef --discovery-token-ca-cert-hash sha256:${'0'.repeat(64)} `;

it('has user data for another account that gives the real kubeadm a configuration which it accepts', () => {
  const bin = mkdtempSync(join(tmpdir(), 'joiner-kubeadm-'));
  onTestFinished(() => rmSync(bin, { recursive: true }));
  const programs = {
    'cloud-init':
      'case $2 in v1.instance_id) echo i-0abc;; v1.region) echo us-east-1;; v1.availability_zone) echo us-east-1c;; esac',
    aws: `echo '${JOIN}'`,
    kubeadm: `cp "$3" ${bin}/join.yaml && ${resolve('.toolchain/env/bin/kubeadm')} config validate --config "$3"`,
  };
  for (const [name, text] of Object.entries(programs))
    writeFileSync(join(bin, name), `#!/bin/sh\n${text}\n`, { mode: 0o755 });

  const [{ spec }] = example('other-account');
  const output = execFileSync('bash', ['-c', spec.userData], {
    env: { PATH: `${bin}:/usr/bin:/bin` },
    encoding: 'utf8',
  });
  expect(output).toBe('ok\n');
  expect(parse(readFileSync(join(bin, 'join.yaml'), 'utf8'))).toMatchObject({
    discovery: { bootstrapToken: { apiServerEndpoint: '127.0.0.1:6443', token: 'abcdef.0123456789abcdef' } },
    nodeRegistration: { kubeletExtraArgs: [{ name: 'provider-id', value: 'aws:///us-east-1c/i-0abc' }, {}] },
  });
});
