/** Writes and reads the buffer through which values cross. See `node/wasm/src/message.rs`. */

import type { Exports } from './api.js'
import { Tag } from './tags.js'

type Callback = (argument: unknown) => unknown

/** Rust's value at this address. */
class Handle {
  constructor(readonly address: number) {}
}

export function camelCase(name: string): string {
  return name.replace(/_(.)/g, (_, letter) => letter.toUpperCase())
}

export class Message {
  /** Those of the calls that are under way. */
  readonly callbacks: Callback[] = []
  /** What the last of them threw. */
  thrown: unknown
  readonly #exports: Exports
  readonly #handles: FinalizationRegistry<number>
  readonly #fieldNames = new Map<string, string[]>()
  #bytes = new Uint8Array()
  #view = new DataView(this.#bytes.buffer)
  #start = 0
  #at = 0
  #end = 0

  constructor(exports: Exports) {
    this.#exports = exports
    this.#handles = new FinalizationRegistry(exports.release)
  }

  write(values: unknown[]): void {
    this.#start = this.#at = this.#end = 0
    for (const value of values) this.#write(value)
  }

  read(address: number): unknown {
    this.#followMemory()
    this.#at = address >>> 0
    return this.#read()
  }

  /** Memory that grows leaves its old views empty. */
  #followMemory(): void {
    if (this.#bytes.length > 0) return
    this.#bytes = new Uint8Array(this.#exports.memory.buffer)
    this.#view = new DataView(this.#bytes.buffer)
  }

  /** Writes a tag, and gives the place of the `size` bytes after it. */
  #begin(tag: Tag, size: number): number {
    if (this.#at + size >= this.#end) {
      const written = this.#at - this.#start
      const room = 2 * written + size + 96
      this.#start = this.#exports.reserve(room) >>> 0
      this.#at = this.#start + written
      this.#end = this.#start + room
      this.#followMemory()
    }
    this.#bytes[this.#at] = tag
    this.#at += 1 + size
    return this.#at - size
  }

  #writeSize(tag: Tag, size: number, more = 0): number {
    const at = this.#begin(tag, 4 + more)
    this.#view.setUint32(at, size, true)
    return at + 4
  }

  #write(value: unknown): void {
    if (typeof value === 'number') {
      const at = this.#begin(Tag.Number, 8)
      this.#view.setFloat64(at, value, true)
    } else if (value instanceof Handle) {
      this.#writeSize(Tag.Handle, value.address)
    } else if (value === undefined || value === null) {
      this.#begin(Tag.Null, 0)
    } else if (typeof value === 'boolean') {
      this.#begin(value ? Tag.True : Tag.False, 0)
    } else if (typeof value === 'string') {
      const at = this.#writeSize(Tag.Text, value.length, 2 * value.length)
      for (let i = 0; i < value.length; i++) {
        this.#view.setUint16(at + 2 * i, value.charCodeAt(i), true)
      }
    } else if (typeof value === 'function') {
      this.#writeSize(Tag.Function, this.callbacks.push(value as Callback) - 1)
    } else if (Array.isArray(value)) {
      this.#writeSize(Tag.Array, value.length)
      for (const item of value) this.#write(item)
    } else {
      // Rust takes nothing for this tag, and says so.
      this.#begin(Tag.Object, 0)
    }
  }

  #readSize(): number {
    this.#at += 4
    return this.#view.getUint32(this.#at - 4, true)
  }

  #read(): unknown {
    switch (this.#bytes[this.#at++]) {
      case Tag.Number:
        this.#at += 8
        return this.#view.getFloat64(this.#at - 8, true)
      case Tag.Null:
        return null
      case Tag.False:
        return false
      case Tag.True:
        return true
      case Tag.Text:
        return this.#readText()
      case Tag.Array:
        return Array.from({ length: this.#readSize() }, () => this.#read())
      case Tag.Handle: {
        const handle = new Handle(this.#readSize())
        this.#handles.register(handle, handle.address)
        return handle
      }
      case Tag.Object:
        return this.#readObject()
      case Tag.Float64Array:
        return Float64Array.from(this.#read() as number[])
      case Tag.Error: {
        const [code, message] = this.#read() as [string, string]
        throw Object.assign(new Error(message), { code })
      }
      case Tag.Thrown:
        throw this.thrown
      default:
        return undefined
    }
  }

  #readText(): string {
    let text = ''
    for (let left = this.#readSize(); left > 0; left--, this.#at += 2) {
      text += String.fromCharCode(this.#view.getUint16(this.#at, true))
    }
    return text
  }

  #readObject(): object {
    const keepsNulls = this.#read()
    const list = this.#read() as string
    const names = this.#fieldNames.get(list) ?? camelCase(list).split(/\s+/)
    this.#fieldNames.set(list, names)
    const object: Record<string, unknown> = {}
    for (const name of names) {
      const value = this.#read()
      if (value !== null || keepsNulls) object[name] = value
    }
    return object
  }
}
