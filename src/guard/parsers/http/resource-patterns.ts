/**
 * Matches the hosting providers' resource types that store data, in any spelling: `db-instance`, `volumes`,
 * `KvNamespace`.
 */
export const STATEFUL_RESOURCE_PATTERN = new RegExp(
  `^(?!.*(route-table|(route|resource)-server|backend-bucket))(?:[a-z0-9]+[-_:])*(?:${[
    'app|application|project|site|stack|environment|resource-?group|organi[sz]ation|repo|repositor(?:y|ie)',
    'database|db|dbaas|sql|table|dataset|cluster|keyspace|namespace|postgres|mysql|redis|cosmosdb|mongodb|d1|replication-group',
    'volume|disk|snapshot|backup|bucket|storage|block-storage|file-system|filestore|vault|keyvault|user-pool|hosted-zone',
    'instance|server|droplet|linode|vm|lke|aks|eks',
  ].join('|')})s?$`,
  'i',
);

/** Matches the verbs that hosting providers use for deletion. */
export const DELETE_VERB_PATTERN = /^(delete|destroy|remove|rm|del|terminate|drop|purge)$/i;
