// Prints Markdown tables.

export const formatCount = (count: number): string => count.toLocaleString('en');

export const formatSeconds = (durationMs: number, digits = 1): string => `${(durationMs / 1000).toFixed(digits)} s`;

export function printRow(...cells: (string | number | undefined)[]): void {
  console.log(`| ${cells.join(' | ')} |`);
}

export function printTableHeader(...headings: string[]): void {
  console.log();
  printRow(...headings);
  printRow(...headings.map(() => '---'));
}
