import { describe, expect, it } from 'vitest';
import { allows, readPolicy } from '../../sandbox/aws/policy.ts';

const ALLOW = { Effect: 'Allow', Action: 'ec2:Terminate*', Resource: 'arn:aws:ec2:*:*:instance/*' };
const REQUEST = { action: 'ec2:TerminateInstances', resource: 'arn:aws:ec2:us-east-1:1:instance/i-1', context: {} };

const check = (statements, request = {}) => allows(readPolicy({ Statement: statements }), { ...REQUEST, ...request });

describe('the IAM evaluator', () => {
  it('allows only what a statement names, and lets a denial win', () => {
    expect(check([ALLOW])).toBe(true);
    expect(check([])).toBe(false);
    expect(check([ALLOW], { action: 'ec2:CreateFleet' })).toBe(false);
    expect(check([ALLOW], { resource: 'arn:aws:ec2:us-east-1:1:volume/v-1' })).toBe(false);
    expect(check([ALLOW, { ...ALLOW, Effect: 'Deny' }])).toBe(false);
  });

  const variable = ['$', '{other}'].join('');
  it.each([
    ['StringEquals', 'a', { KEY: 'a' }, true],
    ['StringEquals', 'a*', { key: 'ab' }, false],
    ['StringEquals', 'a', {}, false],
    ['StringEqualsIfExists', 'a', {}, true],
    ['StringNotEquals', 'a', {}, true],
    ['StringNotEquals', 'a', { key: 'a' }, false],
    ['StringLike', ['*:launch', '*:collect'], { key: 'AROA:collect' }, true],
    ['StringLike', '*:launch', { key: 'AROA:relay' }, false],
    ['ForAllValues:StringLike', ['a*'], { key: ['a1', 'b'] }, false],
    ['ForAllValues:StringLike', ['a*'], {}, true],
    ['ForAnyValue:StringLike', ['a*'], { key: ['a1', 'b'] }, true],
    ['Null', 'false', {}, false],
    ['Null', false, { key: '' }, true],
    ['StringEquals', variable, { key: 'a', other: 'a' }, true],
    ['StringEquals', variable, { key: 'undefined' }, false],
  ])('reads %s %j against %j as %s', (operator, wanted, context, expected) => {
    expect(check([{ ...ALLOW, Condition: { [operator]: { key: wanted } } }], { context })).toBe(expected);
  });

  it('refuses a policy that it would misread', () => {
    expect(() => check([{ ...ALLOW, NotAction: 's3:*' }])).toThrow(/NotAction/);
    expect(() => check([{ ...ALLOW, Condition: { IpAddress: { key: 'a' } } }])).toThrow(/IpAddress/);
  });
});
