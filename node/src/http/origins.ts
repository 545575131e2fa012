import { native } from '../native.js'
import { baseUrl } from '../runtime.js'

/** The name of an origin's breaker; none for what is no HTTP URL. */
export function originOf(url: string): string | undefined {
  try {
    const { protocol, hostname, port } = new URL(url, baseUrl())
    const scheme = protocol.slice(0, -1)
    return native.origin(scheme, hostname, port ? Number(port) : undefined) ?? undefined
  } catch {
    return undefined
  }
}
