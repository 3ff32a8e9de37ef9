export * from './agent-routes.ts';
export * from './forward.ts';
export * from './tunnel/dialer.ts';
export * from './tunnel/hub.ts';
export * from './web-proxy.ts';
