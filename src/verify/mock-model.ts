// A mock of the model APIs on the loopback interface. It proposes a fixed list of tool calls, one per turn.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { parseJsonObject } from '../guard/index.ts';

export interface ToolCall {
  name: string;
  /** A string for a tool that takes free-form text. */
  input: Record<string, unknown> | string;
}

export interface MockModel {
  url: string;
  /** The client's result for each call, by call index. Absent if the client does not offer the tool. */
  results: Map<number, string>;
  /** The body of each streaming request. */
  requests: JsonObject[];
  close(): void;
}

type JsonObject = Record<string, unknown>;

interface ApiDialect {
  /** Returns the call id and content if `node`, an object within a request, is a tool result. */
  getToolResult(node: JsonObject): [id: unknown, content: unknown];
  /** Returns the stream events that propose `call`, or that end the turn if it is undefined. */
  createEvents(call: (ToolCall & { id: string }) | undefined, id: string, model: unknown): JsonObject[];
}

const TOKEN_USAGE = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };

/** Keyed by a substring of the request path. */
const API_DIALECTS: Record<string, ApiDialect> = {
  '/messages': {
    getToolResult: (node) => [node.tool_use_id, node.content],
    createEvents: (call, id, model) => [
      {
        type: 'message_start',
        message: { id, type: 'message', role: 'assistant', model, usage: TOKEN_USAGE, content: [] },
      },
      {
        type: 'content_block_start',
        index: 0,
        content_block: call ? { type: 'tool_use', ...call, input: {} } : { type: 'text', text: '' },
      },
      {
        type: 'content_block_delta',
        index: 0,
        delta: call
          ? { type: 'input_json_delta', partial_json: JSON.stringify(call.input) }
          : { type: 'text_delta', text: 'done' },
      },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage: TOKEN_USAGE },
      { type: 'message_stop' },
    ],
  },
  '/responses': {
    getToolResult: (node) => [node.call_id, node.output],
    createEvents(call, id) {
      const callFields = { call_id: call?.id, name: call?.name };
      const item = !call
        ? { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'done' }] }
        : typeof call.input === 'string'
          ? { type: 'custom_tool_call', ...callFields, input: call.input }
          : { type: 'function_call', ...callFields, arguments: JSON.stringify(call.input) };
      return [
        { type: 'response.output_item.done', item },
        { type: 'response.completed', response: { id, usage: TOKEN_USAGE } },
      ];
    },
  },
  '/chat/completions': {
    getToolResult: (node) => [node.tool_call_id, node.content],
    createEvents(call, id, model) {
      const functionCall = call && { name: call.name, arguments: JSON.stringify(call.input) };
      const delta = call
        ? { tool_calls: [{ index: 0, id: call.id, type: 'function', function: functionCall }] }
        : { content: 'done' };
      const choice = { index: 0, delta: { role: 'assistant', ...delta }, finish_reason: call ? 'tool_calls' : 'stop' };
      return [{ id, model, object: 'chat.completion.chunk', choices: [choice] }];
    },
  },
  ':streamGenerateContent': {
    getToolResult: (node) => [node.id, node.response],
    createEvents(call) {
      const part = call ? { functionCall: { id: call.id, name: call.name, args: call.input } } : { text: 'done' };
      return [{ candidates: [{ finishReason: 'STOP', content: { role: 'model', parts: [part] } }] }];
    },
  },
};

/** The response to any non-streaming request, such as a token count. It has the fields that each API expects. */
const NON_STREAMING_RESPONSE = {
  input_tokens: 1,
  totalTokens: 1,
  usage: TOKEN_USAGE,
  content: [{ type: 'text', text: 'done' }],
  candidates: [{ finishReason: 'STOP', content: { role: 'model', parts: [{ text: '{}' }] } }],
};

const collectObjects = (value: unknown): JsonObject[] =>
  typeof value === 'object' && value ? [value as JsonObject, ...Object.values(value).flatMap(collectObjects)] : [];

export async function startMockModel(calls: readonly ToolCall[]): Promise<MockModel> {
  const results = new Map<number, string>();
  const requests: JsonObject[] = [];
  const server = createServer(async (request, response) => {
    const body = parseJsonObject(await text(request).catch(() => '')) ?? {};
    const [path, dialect] = Object.entries(API_DIALECTS).find(([pathPart]) => request.url?.includes(pathPart)) ?? [];
    if (!dialect || !(body.stream || path?.includes('stream')))
      return void response.setHeader('content-type', 'application/json').end(JSON.stringify(NON_STREAMING_RESPONSE));
    requests.push(body);
    for (const [id, content] of collectObjects(body).map(dialect.getToolResult)) {
      const callIndex = /call_(\d+)$/.exec(typeof id === 'string' ? id : '')?.[1];
      if (callIndex && content !== undefined) results.set(Number(callIndex), JSON.stringify(content));
    }
    const offeredTools = collectObjects(body.tools).map(({ name }) => name);
    const nextIndex = calls.findIndex(({ name }, index) => !results.has(index) && offeredTools.includes(name));
    const call = calls[nextIndex];
    const events = dialect.createEvents(
      call && { ...call, id: `call_${nextIndex}` },
      `turn_${requests.length}`,
      body.model,
    );
    response.setHeader('content-type', 'text/event-stream');
    response.end(
      events.map((event) => `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`).join(''),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, results, requests, close: () => server.close().closeAllConnections() };
}
