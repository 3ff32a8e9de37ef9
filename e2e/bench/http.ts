export const JSON_HEADERS = { 'content-type': 'application/json', accept: 'application/json' };

/** Sends one request on an undici client, with as little work as can be on the side that measures. */
export function send(client, request) {
  return new Promise((resolve, reject) => {
    const chunks = [];
    client.dispatch(request, {
      onRequestStart() {},
      onResponseStart: (controller, status) =>
        status < 300 || controller.abort(new Error(`${request.path} answered ${status}`)),
      onResponseData: (_, chunk) => chunks.push(chunk),
      onResponseEnd: () => resolve(chunks.length > 0 ? JSON.parse(Buffer.concat(chunks).toString()) : undefined),
      onResponseError: (_, error) => reject(error),
    });
  });
}

export function post(client, path, body) {
  return send(client, { method: 'POST', path, headers: JSON_HEADERS, body });
}
