import { definePack } from '../../model/pack.ts';
import { hasOption, matchCommand } from '../../model/pattern.ts';
import { DRY_RUN_ADVICE, INSPECT_ADVICE, LIST_ADVICE } from '../shared/advice.ts';
import { createProviderRule } from '../shared/provider.ts';
import { createSqlHandler } from '../shared/sql.ts';

const STATEFUL_RESOURCE_PATTERN = new RegExp(
  ` (${[
    '(lite-)?(topics|subscriptions)|queues|logs|secrets|parameters|(machine-)?images|packages|managed-zones|registrations',
    'lakes|catalogs|collections|models|db-systems|[\\w-]*stores|storage-pools|nfs-shares|folders|private-clouds',
  ].join('|')})$|^(${[
    '(secrets|kms|artifacts) versions|artifacts files|ai indexes|metastore services|active-directory domains',
    '(deployment|infra)-manager deployments',
  ].join('|')})$`,
);

export default definePack({
  id: 'gcloud',
  detect: { files: ['.gcloudignore'], packages: ['@google-cloud/*'] },
  targetOptions: '--project= --instance= --cluster= --location= --secret= --key= --keyring= --configuration=',
  rules: [
    createProviderRule(
      {
        id: 'gcloud/delete',
        command: 'gcloud',
        instead: ({ args }) => (args.includes('delete') ? LIST_ADVICE : INSPECT_ADVICE),
        insteadByCommand: {
          'gcloud ... sql backups|instances restore|restore-backup':
            'restore into a new instance, which leaves this one as it is.',
          'gcloud ... firestore bulk-delete': INSPECT_ADVICE,
          'gcloud storage rm': 'gcloud storage ls {name}',
          'gcloud storage rsync --delete-unmatched-destination-objects': DRY_RUN_ADVICE,
          'gsutil rm|rb': 'gsutil ls {name}',
        },
        stops: [
          'gcloud sql instances delete ledger',
          'gsutil -m rm -r gs://ledger',
          'gcloud storage rsync . gs://ledger -n --delete-unmatched-destination-objects',
        ],
        passes: ['gcloud run services delete web', 'gsutil rsync -n -d . gs://ledger'],
      },
      STATEFUL_RESOURCE_PATTERN,
    ),
  ],
  programs: {
    gsutil(invocation) {
      const operands = matchCommand('gsutil rsync -d', invocation)?.filter((arg) => arg[0] !== '-');
      if (operands && !hasOption(invocation.args, '-n'))
        invocation
          .withChainStep()
          .runCommand(['gcloud', 'storage', 'rsync', ...operands, '-r', '--delete-unmatched-destination-objects']);
    },
    gcloud: createSqlHandler(/sql connect|databases execute-sql|ddl update/),
  },
});
