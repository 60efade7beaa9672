import type { Invocation } from '../../model/invocation.ts';
import { STATEFUL_RESOURCE_PATTERN } from './resource-patterns.ts';

const URL_PATTERN = /^(?:\w+:\/\/)?([^/?]*)([^?]*)/;
const ELASTICSEARCH_HOST_PATTERN = /:92\d\d$|elastic|opensearch|\.es\./;
/** Matches the path of an index, of all indexes, of a data stream or of a snapshot. */
const ELASTICSEARCH_INDEX_PATH_PATTERN = /^\/([^_/][^/]*|_all|_data_stream\/[^/]+|_snapshot\/.+)\/?$/;
const ELASTICSEARCH_FILTER_PATTERN = /"(term|terms|match|range|ids|bool)"/;
/** Also matches a host name without a dot, such as a Compose service. */
const LOCAL_HOST_PATTERN = /^(.*@)?(localhost|127\.|0\.0\.0\.0|\[::1\]|host\.docker\.internal|[^.]*$)/;
/** Captures the resource type in `mutation { deleteVolume(…) }` or `mutation { volumeDelete(…) }`. */
const DELETE_MUTATION_PATTERN =
  /\bmutation\b[^{]*\{\s*(?:\w+\s*:\s*)?(?:(?:delete|destroy)_?(\w+)|(\w+?)_?(?:delete|destroy))\b/i;

const splitUrlPath = (path: string): string[] => path.split('/').filter(Boolean);

function isElasticsearchWipe(isDeleteRequest: boolean, path: string, body: string): boolean {
  if (isDeleteRequest && ELASTICSEARCH_INDEX_PATH_PATTERN.test(path)) return true;
  return path.endsWith('/_delete_by_query') && !ELASTICSEARCH_FILTER_PATTERN.test(body);
}

/** Returns the resource type in a REST `path` such as `/volumes/ID`, `/volumes/` or `/repos/OWNER/NAME`. */
function getRestResourceType(path: string): string | undefined {
  const segments = splitUrlPath(path);
  if (segments.at(-3) === 'repos') return 'repos';
  const isCollectionPath = path.endsWith('/') && STATEFUL_RESOURCE_PATTERN.test(segments.at(-1) ?? '');
  return segments.at(isCollectionPath ? -1 : -2);
}

function getMutationResourceType(body: string): string | undefined {
  const [, typeAfterVerb, typeBeforeVerb] = DELETE_MUTATION_PATTERN.exec(body) ?? [];
  return typeAfterVerb ?? typeBeforeVerb;
}

/** Emits the effect of a destructive HTTP request to a hosting provider's API or to Elasticsearch. */
export function analyzeHttpRequest(invocation: Invocation, method: string, url: string, body: string): void {
  const [, host = '', path = ''] = URL_PATTERN.exec(url) ?? [];
  const isDeleteRequest = method.toUpperCase() === 'DELETE';
  if (ELASTICSEARCH_HOST_PATTERN.test(host)) {
    if (!isElasticsearchWipe(isDeleteRequest, path, body)) return;
    const database = { engine: 'elasticsearch', name: splitUrlPath(path)[0], host: host.replace(/^.*@|:\d+$/g, '') };
    invocation.emitEffect({
      kind: 'wipe',
      rule: 'elasticsearch/delete',
      loses: 'an index and its documents',
      instead:
        'send a GET for /_count on the same index to see what it holds, and delete single documents by their ids.',
      database,
    });
    return;
  }
  // A local server is assumed to be under development, so requests to its API are allowed.
  if (LOCAL_HOST_PATTERN.test(host)) return;
  const resourceType = isDeleteRequest ? getRestResourceType(path) : getMutationResourceType(body);
  if (!resourceType || !STATEFUL_RESOURCE_PATTERN.test(resourceType)) return;
  invocation.emitEffect({
    kind: 'destroy',
    rule: 'http/delete-resource',
    loses: 'a hosted resource and the data in it',
    instead: isDeleteRequest
      ? 'send the same request as a GET, which only reads.'
      : 'send a query for the resource, which only reads.',
  });
}
