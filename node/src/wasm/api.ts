/** TypeScript has WebAssembly's types only among the DOM's. */

export interface Exports {
  memory: { buffer: ArrayBuffer }
  reserve(bytes: number): number
  release(address: number): void
  /** It reads its arguments from the message, and gives the address of its result. */
  [name: `glue_${string}`]: () => number
}

export const { WebAssembly } = globalThis as unknown as {
  WebAssembly: {
    Module: new (bytes: Uint8Array) => object
    Instance: new (module: object, imports: object) => { exports: Exports }
  }
}
