import { definePack } from '../../model/pack.ts';
import { INSPECT_ADVICE } from '../shared/advice.ts';
import { createProviderRule } from '../shared/provider.ts';

const STATEFUL_RESOURCE_PATTERN = new RegExp(
  `^(${[
    'group group|resource resource|stack \\w+|acr (acr|manifest)|storage (account|container|share|fs|queue|blob|file|directory|batch)(-rm)?',
    'cosmosdb (container|collection|graph)|sql (mi|midb|dw)|servicebus (queue|topic)|search service|iot hub|restore-point collection',
    '(netappfiles|synapse) (account|pool|subvolume)|(dls|ams) (account|fs|asset)',
  ].join('|')})$| (workspace|eventhub|appconfig|redisenterprise|datacenter|hdinsight|aro|vmss|zone)$`,
);

export default definePack({
  id: 'azure',
  detect: { files: ['azure.yaml', '*.bicep'] },
  rules: [
    createProviderRule(
      {
        id: 'azure/delete',
        command: 'az',
        instead: (invocation) =>
          / delete( |$)/.test(invocation.commandLine)
            ? 'the same line with show in place of delete, and without --yes, only reads.'
            : INSPECT_ADVICE,
        insteadByCommand: {
          'az keyvault ... purge': 'leave it soft-deleted, so that it can be recovered, and use another name.',
          'az storage blob sync': 'use upload-batch, which deletes nothing at the destination.',
          'az backup protection disable --delete-backup-data=true':
            'leave out --delete-backup-data, which keeps the backups.',
          'az deployment group create --mode=complete': '{line} --what-if',
        },
        stops: ['az group delete --name ledger --yes', 'az postgres flexible-server delete -n ledger'],
        passes: ['az deployment group what-if --mode Complete'],
      },
      STATEFUL_RESOURCE_PATTERN,
    ),
  ],
});
