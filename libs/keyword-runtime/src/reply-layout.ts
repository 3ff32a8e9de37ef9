// A reply ends with the keyword's attachment list, so that the agent can append its logs to the bytes.
export const REPLY_START = '{"attachments":[],"payload":{';
export const REPLY_END = ']}}';
