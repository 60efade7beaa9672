import { definePack } from '../../model/pack.ts';
import { INSPECT_ADVICE } from '../shared/advice.ts';
import { createProviderRule } from '../shared/provider.ts';

export default definePack({
  id: 'cloud',
  rules: [
    createProviderRule({
      id: 'cloud/delete',
      command:
        'doctl|vultr-cli|linode-cli|hcloud|scw|oci|civo|eksctl|openstack|ibmcloud|aliyun|exo|netlify|ntl|render|upstash|aiven|avn|influx|copilot|argocd|velero|dokku',
      instead: INSPECT_ADVICE,
      insteadByCommand: {
        'mc|s3cmd rb|rm|del': '{program} ls {name}',
        'vagrant destroy': '`vagrant halt` stops the machine, and keeps its disk.',
        'zfs|zpool destroy': '{program} list {name}',
      },
      stops: ['doctl compute droplet delete ledger', 'eksctl delete cluster ledger', 'netlify sites:delete'],
      passes: ['doctl compute ssh-key delete old'],
    }),
  ],
});
