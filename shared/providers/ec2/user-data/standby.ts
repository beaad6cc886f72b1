import { IMAGE_REFERENCE } from '../../../model/capacity/terms.ts';
import { type MimePart, SHELL_SCRIPT } from './mime.ts';

/** Well inside the time after which an instance that has not stopped is given up. */
const PULL_SECONDS = 900;
const ECR_REGION = /^\d{12}\.dkr[.-]ecr(?:-fips)?\.([a-z0-9-]+)\.(?:amazonaws\.com(?:\.cn)?|on\.aws)\//;

/** ctr fills in none of what a pod may leave out. */
function inFull(image: string): string {
  const [first = '', ...rest] = image.split('/');
  const hasRegistry = rest.length > 0 && (/[.:]/.test(first) || first === 'localhost');
  const named = (hasRegistry ? image : `docker.io/${image}`).replace(/^docker\.io\/(?=[^/]+$)/, 'docker.io/library/');
  return /[:@][^/]*$/.test(named) ? named : `${named}:latest`;
}

function pull(image: string): string {
  const region = ECR_REGION.exec(image)?.[1];
  const login = region ? ` --user "AWS:$(aws ecr get-login-password --region ${region})"` : '';
  return `timeout ${PULL_SECONDS} ctr -n k8s.io images pull --hosts-dir /etc/containerd/certs.d${login} '${inFull(image)}' >/dev/null &`;
}

/**
 * cloud-init runs scripts on the first boot only, in the order of their names, and nodeadm starts the kubelet once they
 * have all ended. This one never ends, so the machine first joins on its second boot. A pull that fails is left to the kubelet.
 */
export function standbyPart(images: readonly string[]): MimePart {
  const script = [
    '#!/bin/bash',
    'systemctl start containerd',
    ...images.filter((image) => IMAGE_REFERENCE.test(image)).map(pull),
    'wait',
    'systemctl poweroff',
    'sleep infinity',
  ];
  return {
    headers: `Content-Type: ${SHELL_SCRIPT}\nContent-Disposition: attachment; filename="zz-joiner-standby"`,
    body: `${script.join('\n')}\n`,
  };
}
