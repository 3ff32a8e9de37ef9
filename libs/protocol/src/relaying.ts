/** The token attribute that a proxy adds. */
export const PROXY_NAME = '$gridProxyName';

/**
 * Ours. On a relay's own error, it says that the request went no further, and so may be sent again. With 503 the way
 * to the agent is closed for the moment; with any other status the agent is gone.
 */
export const NOT_DELIVERED_HEADER = 'stride-not-delivered';

/** Ours. On a call, it says that the agent's proxy passes live data on. */
export const LIVE_RELAY_HEADER = 'stride-live-relay';

export const LIVE_URL = '$liveReporting.controllerUrl';
export const UPLOAD_PATH = '/ws/streaming/upload';

// An outbound agent has no address. It registers a name under `.invalid`, which only its tunnel answers to.

export function tunnelUrl(name: string): string {
  return `http://${name}.invalid`;
}

export function isTunnelName(name: string): boolean {
  return /^[a-z0-9-]{0,40}-outbound-[0-9a-f]{16}$/.test(name);
}

/** The tunnel that a URL or host name stands for, if any. */
export function tunnelNameOf(url: string): string | undefined {
  const name = /^(?:http:\/\/)?([^.]+)\.invalid$/.exec(url)?.[1];
  return name !== undefined && isTunnelName(name) ? name : undefined;
}

/** The longest that an agent may ask its tunnel's other end to wait for it. */
export const MAX_GRACE_MS = 600_000;
