import type { Rule } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';

const deleteIndexRule: Rule = {
  id: 'elasticsearch/delete',
  loses: 'an index and its documents',
  stops: [
    'curl -X DELETE localhost:9200/orders',
    'curl -XPOST "https://es.example.com:9200/orders/_delete_by_query" -d \'{"query":{"match_all":{}}}\'',
  ],
  passes: ['curl -X DELETE localhost:9200/_search/scroll', 'curl -X DELETE localhost:9200/orders/_doc/7'],
};

export default definePack({ id: 'elasticsearch', detect: { databases: ['elasticsearch'] }, rules: [deleteIndexRule] });
