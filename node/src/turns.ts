import { timers } from './runtime.js'

const ITEMS_IN_A_TURN = 250

// Kept from load time, so that fake timers installed later do not reach it.
const { setImmediate } = timers

export const nextTurn = () => new Promise<void>((resolve) => setImmediate(resolve))

/** Visits a few items in each turn of the event loop, so that calls go on meanwhile. */
export async function inTurns<Item>(
  items: Iterable<Item>,
  visit: (item: Item) => void,
  itemsInATurn = ITEMS_IN_A_TURN,
): Promise<void> {
  let index = 0
  for (const item of items) {
    visit(item)
    if (++index % itemsInATurn === 0) await nextTurn()
  }
}
