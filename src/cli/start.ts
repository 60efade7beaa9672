// The package's executable. It checks the Node version first, because an older Node fails on the program's imports.
const MIN_NODE_VERSION = 26;

if (Number.parseInt(process.versions.node, 10) < MIN_NODE_VERSION) {
  console.error(`haltline: Node ${MIN_NODE_VERSION} or later is needed, and this is ${process.versions.node}.`);
  process.exitCode = 1;
} else {
  // A closed pipe, as in `haltline log | head`, is not an error.
  process.stdout.on('error', () => process.exit());
  // `process.exit` runs the exit handler that removes the self-test's temporary directory.
  process.on('SIGINT', () => process.exit(130));
  import('./cli.ts').then(({ runCli }) => runCli(process.argv.slice(2)));
}
