import { fileURLToPath } from 'node:url'

export const MODULES = fileURLToPath(new URL('node_modules', import.meta.url))
export const tool = (name) => `${MODULES}/.bin/${name}`

/** None of these tools may report home or look for updates. */
export const env = {
  ...process.env,
  DENO_NO_UPDATE_CHECK: '1',
  DO_NOT_TRACK: '1',
  NEXT_TELEMETRY_DISABLED: '1',
  WRANGLER_HIDE_BANNER: 'true',
  WRANGLER_SEND_ERROR_REPORTS: 'false',
  WRANGLER_SEND_METRICS: 'false',
}
