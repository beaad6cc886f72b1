import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { standbyPart } from '../../../shared/providers/ec2/user-data/standby.ts';

/** Each program that the script calls only says how it was called, and every pull fails. */
const PROGRAMS = `exec 3>&1
systemctl() { echo "systemctl $*" >&3; }
timeout() { shift; "$@"; }
ctr() { echo "\${*:7}" >&3; return 1; }
aws() { echo "token-for-$4"; }
sleep() { :; }
`;

it('pulls each image by its full name, and then powers off whatever became of the pulls', () => {
  const ecr = '602401143452.dkr.ecr.eu-west-1.amazonaws.com/eks/kube-proxy:v1.34';
  const { body } = standbyPart([
    'nginx',
    'grafana/alloy:v1',
    'localhost:5000/app',
    'quay.io/a/b@sha256:0a',
    ecr,
    "x'; echo injected; '",
  ]);
  const [first, ...pulls] = execFileSync('bash', ['-c', PROGRAMS + body], { encoding: 'utf8' })
    .trim()
    .split('\n');

  expect([first, pulls.pop()]).toEqual(['systemctl start containerd', 'systemctl poweroff']);
  expect(pulls.sort()).toEqual([
    `--user AWS:token-for-eu-west-1 ${ecr}`,
    'docker.io/grafana/alloy:v1',
    'docker.io/library/nginx:latest',
    'localhost:5000/app:latest',
    'quay.io/a/b@sha256:0a',
  ]);
});
