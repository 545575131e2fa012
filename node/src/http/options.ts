import { requireFunction, requireOptions, wrongType } from '../arguments.js'
import { Registry } from '../registry.js'

export interface AdapterOptions<Request extends unknown[]> {
  /** Where the breakers live. The default is a new registry with no options. */
  registry?: Registry | undefined
  /** Names a request's breaker, in place of its origin. A request with no name is not guarded. */
  key?: ((...request: Request) => string | null | undefined) | undefined
}

/** @internal Checks what all adapters take. `inner` is the name of the one other option, if any. */
export function registryOf<Request extends unknown[]>(
  options: AdapterOptions<Request>,
  inner?: string,
): Registry {
  requireOptions(options)
  const { registry = new Registry(), key, ...rest } = options
  for (const name in rest) {
    if (name !== inner)
      throw new TypeError(`unknown option ${name}: a breaker's go to the registry`)
  }
  if (key !== undefined) requireFunction('key', key)
  if (!(registry instanceof Registry)) throw wrongType('registry', 'a Registry', registry)
  return registry
}
