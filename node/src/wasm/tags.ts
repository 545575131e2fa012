// Generated from node/wasm/src/message.rs by `make constants`.

export enum Tag {
  Undefined = 0,
  Null = 1,
  False = 2,
  True = 3,
  Number = 4,
  Text = 5,
  Array = 6,
  Handle = 7,
  Function = 8,
  Object = 9,
  Float64Array = 10,
  Error = 11,
  Thrown = 12,
}
