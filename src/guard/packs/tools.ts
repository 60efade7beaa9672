// The lazily loaded bundle for PowerShell, MCP and the less common packs.

export { interpretPowerShell } from '../interpreters/powershell/powershell.ts';
export { runMcpCall } from './mcp.ts';
export { TOOLS } from './tools.generated.ts';
