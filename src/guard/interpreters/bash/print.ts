import { quoteShellWord } from '../../util/text.ts';

const ESCAPE_SEQUENCES: Record<string, string> = { n: '\n', t: '\t', r: '\r', 0: '\0', '\\': '\\' };

const decodeEscapes = (text: string): string =>
  text.replace(/\\(.)/g, (match, character: string) => ESCAPE_SEQUENCES[character] ?? match);

export function formatEchoOutput(args: readonly string[]): string {
  const firstOperandIndex = args.findIndex((arg) => !/^-[neE]+$/.test(arg));
  const flags = (firstOperandIndex < 0 ? args : args.slice(0, firstOperandIndex)).join('');
  const text = firstOperandIndex < 0 ? '' : args.slice(firstOperandIndex).join(' ');
  return (flags.includes('e') ? decodeEscapes(text) : text) + (flags.includes('n') ? '' : '\n');
}

/** Returns the output of `printf`. Field widths and number formats are ignored, because no verdict depends on them. */
export function formatPrintfOutput(args: readonly string[]): string {
  const [format = '', ...values] = args[0] === '--' ? args.slice(1) : args;
  let consumedCount = 0;
  let output = '';
  do {
    output += decodeEscapes(format).replace(/%[-+ #\d.]*([a-zA-Z%])/g, (_, conversion: string) => {
      const value = conversion === '%' ? '%' : (values[consumedCount++] ?? '');
      return conversion === 'b' ? decodeEscapes(value) : conversion === 'q' ? quoteShellWord(value) : value;
    });
  } while (consumedCount > 0 && consumedCount < values.length);
  return output;
}
