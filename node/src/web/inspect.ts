/** Prints a value for an error's message, much as Node's `inspect` does at its least depth. */
export function inspect(value: unknown): string {
  if (typeof value === 'string') return `'${value}'`
  if (typeof value === 'bigint') return `${value}n`
  if (typeof value === 'function') return `[Function: ${value.name || '(anonymous)'}]`
  // Only V8 puts the message in the stack.
  if (value instanceof Error) {
    return value.stack?.startsWith(String(value)) ? value.stack : `${value}\n${value.stack}`
  }
  if (typeof value === 'object' && value !== null) return `[${value.constructor?.name ?? 'Object'}]`
  return String(value)
}

inspect.custom = Symbol.for('nodejs.util.inspect.custom')
