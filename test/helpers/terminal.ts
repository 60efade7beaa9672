// Provides a real terminal through a tmux server on a socket in the fixture's home.
import { expect, onTestFinished, vi } from 'vitest';

export function openTerminal(fixture, command, { columns = 120, env, socketName = 'tmux' } = {}) {
  const runTmux = (...args) =>
    fixture.run('tmux', ['-u', '-S', `${fixture.home}/${socketName}`, ...args], { env: { LANG: 'C.UTF-8', ...env } })
      .stdout;
  runTmux('new-session', '-d', '-x', `${columns}`, '-y', '200', `${command}; echo "exit $?"; sleep 100`);
  onTestFinished(() => runTmux('kill-server'));
  const waitForText = (text) =>
    vi.waitFor(() => expect(runTmux('capture-pane', '-p')).toContain(text), { timeout: 60_000, interval: 100 });
  return {
    waitForText,
    getText: () => runTmux('capture-pane', '-p'),
    sendKeys: (...keys) => runTmux('send-keys', ...keys),
    /**
     * Each step is `question` or `question: key`. Waits for the question and sends the key, which defaults to Enter.
     */
    async answerPrompts(...steps) {
      for (const [question, key = 'Enter'] of steps.map((step) => step.split(': '))) {
        await waitForText(`◆  ${question}`);
        runTmux('send-keys', key);
      }
    },
  };
}
