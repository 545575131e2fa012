/** Hears the fleets' threads. It is set up when the first fleet is made. */

import { WeakCircuits } from './live.js'
import { log } from './logging.js'
import { native } from './native.js'
import { debug, warn } from './warnings.js'

export class Waker {
  readonly handle = native.createWaker(() => this.drain())
  readonly members = new WeakCircuits()

  /** Logs the lines, and dispatches the events, that those threads have left. */
  drain(onWarning: (line: string) => void = warn): void {
    const [ids, lines] = native.takePending(this.handle)
    for (const [isWarning, message] of lines) {
      log({ level: isWarning ? 'warn' : 'info', message }, isWarning ? onWarning : debug)
    }
    for (const id of ids) {
      const circuit = this.members.get(id)
      // Its local count would go on admitting calls.
      circuit?.flush()
      circuit?.onEvents()
    }
  }
}
