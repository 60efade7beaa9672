import { defineDeletionRule, definePack } from '../../model/pack.ts';
import { INSPECT_ADVICE } from '../shared/advice.ts';

export default definePack({
  id: 'firebase',
  detect: { files: ['firebase.json'] },
  targetOptions: '-P= --project=',
  rules: [
    defineDeletionRule({
      id: 'firebase/delete',
      command:
        'firebase|firebase-tools firestore:delete|firestore:bulkdelete|firestore:databases:delete|firestore:backups:delete|database:remove|database:set|functions:secrets:destroy|hosting:sites:delete|apphosting:backends:delete',
      insteadByCommand: {
        'firebase|firebase-tools dataconnect:sql:migrate --force|-f': 'firebase dataconnect:sql:diff',
      },
      loses: 'hosted data or secrets',
      instead: INSPECT_ADVICE,
      stops: ['firebase firestore:delete --all-collections -f'],
    }),
  ],
});
