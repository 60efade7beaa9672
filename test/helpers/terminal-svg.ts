// Renders terminal text as the SVG image in the README.

/** Text colors by row pattern. The first match wins. */
const ROW_COLORS = [
  [/^\s*(\$|❯|>) /, '#76e3ea'],
  [/says:|haltline:|bring it back|run\.sh|`|\(yours\)/, '#e3b341'],
  [/^\s*(restore|Restored)/, '#7ee787'],
  [/^\s*remove/, '#ff7b72'],
  [/^#/, '#8b949e'],
];

const escapeXml = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');

export function renderTerminalSvg(title, screenText) {
  const rows = screenText.split('\n');
  const width = Math.ceil(Math.max(...rows.map(({ length }) => length)) * 7.25) + 32;
  const getRowColor = (row) => ROW_COLORS.find(([pattern]) => pattern.test(row))?.[1] ?? '#e6edf3';
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${rows.length * 14 + 26}" font-family="ui-monospace,Menlo,Consolas,monospace" font-size="12" xml:space="preserve">`,
    `<title>${title}</title>`,
    '<rect width="100%" height="100%" rx="8" fill="#0d1117"/>',
    ...rows.map(
      (row, index) => `<text x="16" y="${index * 14 + 24}" fill="${getRowColor(row)}">${escapeXml(row)}</text>`,
    ),
    '</svg>\n',
  ].join('\n');
}
