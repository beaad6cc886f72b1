import { z } from 'zod';
import { type Listener, serve } from './loopback.ts';

export interface User {
  readonly username: string;
  readonly groups: readonly string[];
}

export type Authenticate = (token: string) => User | undefined;

const tokenReview = z.object({ apiVersion: z.string(), kind: z.string(), spec: z.object({ token: z.string() }) });

/** The webhook through which an API server asks whom a bearer token names, as EKS's does. */
export const serveTokenReviews = (authenticate: Authenticate): Promise<Listener> =>
  serve((_request, body) => {
    const { apiVersion, kind, spec } = tokenReview.parse(JSON.parse(body.toString()));
    const user = authenticate(spec.token);
    return {
      status: 200,
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ apiVersion, kind, status: { authenticated: user !== undefined, user } }),
    };
  });
