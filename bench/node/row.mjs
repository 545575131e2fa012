export const cell = (number, width) => number.toFixed(0).padStart(width)

/** A case's times as a line: ours and the fastest peer's, each less the bare call's. */
export function row(name, { target, ns }) {
  const { bare, ours, floor, ...peers } = ns
  const [peer, theirs] = Object.entries(peers).sort(([, a], [, b]) => a - b)[0]
  const ratio = (theirs - bare) / (ours - bare)
  const verdict = target === null ? '' : `  target ${target}x${ratio < target ? ' MISSED' : ''}`
  const times = `caudao${cell(ours - bare, 6)}  ${peer.padEnd(9)}${cell(theirs - bare, 7)}`
  const least = floor ? `  floor${cell(floor - bare, 4)}` : ''
  return `${name.padEnd(36)}${times}${ratio.toFixed(2).padStart(7)}x${verdict}${least}`
}
