import { definePack } from '../../model/pack.ts';
import { DRY_RUN_ADVICE, INSPECT_ADVICE } from '../shared/advice.ts';
import { createProviderRule } from '../shared/provider.ts';
import { createSqlHandler } from '../shared/sql.ts';

const STATEFUL_RESOURCE_PATTERN = new RegExp(
  `[ -](${[
    'recovery-point|serverless-cache|file-cache|graph|ledger|stream|archive|tape|file-share|imported-key-material|log-group|objects?|storage-virtual-machine',
    'data-?store|key-value-store|feature-group|knowledge-base|vectors|identity-pool|directory|broker|hsm|package(-versions)?|(custom|imported)-model',
  ].join('|')})$|^(${[
    'ssm parameters?|sqs queue|ecr(-public)? image|(es|opensearch|cloudsearch|codeartifact|sdb|sagemaker|route53domains) .*domain',
    '(opensearchserverless|rekognition) collection|(kendra|s3vectors|opensearch.*) index|kafka topic|(amp|workspaces) workspaces?',
    'acm-pca certificate-authority|workdocs (document|folder.*)|sagemaker space|glue catalog',
  ].join('|')})$`,
);

export default definePack({
  id: 'aws',
  detect: { packages: ['@aws-sdk/*', 'aws-sdk*', 'boto3'] },
  targetOptions: '--profile= --region= --endpoint-url=',
  rules: [
    createProviderRule(
      {
        id: 'aws/delete',
        command: 'aws',
        instead: ({ args }) => (args.includes('ec2') ? DRY_RUN_ADVICE : INSPECT_ADVICE),
        insteadByCommand: {
          'aws s3 rm': '{line} --dryrun',
          'aws s3 rb': 'aws s3 ls {name}',
          'aws s3 sync --delete': '`aws {without}` copies, and deletes nothing.',
          'aws kms schedule-key-deletion': 'use disable-key, which enable-key takes back.',
          'aws secretsmanager delete-secret --force-delete-without-recovery':
            '`aws {without}` leaves 30 days to restore it.',
        },
        stops: [
          'aws rds delete-db-instance --db-instance-identifier ledger',
          'aws --profile live s3 rb s3://ledger --force',
          'aws s3 sync . s3://ledger --delete',
        ],
        passes: [
          'aws s3 rm s3://ledger --recursive --dryrun',
          'aws s3api delete-bucket-policy --bucket ledger',
          'aws lambda delete-function --function-name hello',
        ],
      },
      STATEFUL_RESOURCE_PATTERN,
    ),
  ],
  programs: { aws: createSqlHandler(/execute-statement|start-query-execution/) },
});
