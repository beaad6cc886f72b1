/** The service's error code, such as `UnauthorizedOperation`. */
export const codeOf = (error: unknown): string => (error instanceof Error ? error.name : 'Unknown');

export const isAuthCode = (code: string): boolean =>
  /^(Unauthorized|AuthFailure|AccessDenied|Blocked$|OptInRequired|PendingVerification)/.test(code);

/** The result of a call, or nothing if it fails with a code that `expected` matches. */
export async function unless<Result>(expected: RegExp, call: Promise<Result>): Promise<Result | undefined> {
  try {
    return await call;
  } catch (error) {
    if (expected.test(codeOf(error))) return undefined;
    throw error;
  }
}
