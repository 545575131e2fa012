/** Joins the controls, the simulation and the view. */

import { find, write } from './dom.js'
import { Simulation } from './simulation.js'
import type { Condition, Settings } from './traffic.js'
import { addLanes, draw } from './view.js'
import { count, FIRST_HINT, HINTS } from './words.js'

/** A hidden tab gets no frames, and should not have to catch up. */
const LONGEST_FRAME = 1000

const rate = find<HTMLInputElement>('#rate')
const timeout = find<HTMLInputElement>('#timeout')
const limit = find<HTMLInputElement>('#limit')
const reducedMotion = matchMedia('(prefers-reduced-motion: reduce)')

let simulation: Simulation
let isPaused = false
let lastFrame = performance.now()

function settings(): Settings {
  return {
    condition: find<HTMLInputElement>('[name=condition]:checked').value as Condition,
    rate: rate.valueAsNumber,
    timeout: timeout.valueAsNumber * 1000,
  }
}

function label(slider: HTMLInputElement, text: string): void {
  slider.ariaValueText = text
  write(find(`#${slider.id}-text`), text)
}

function applyControls(): void {
  label(rate, `${count(rate.valueAsNumber, 'call')} a second`)
  label(timeout, count(timeout.valueAsNumber, 'second'))
  draw(simulation, settings())
}

function applyLimit(): void {
  simulation.lanes.default.breaker?.reconfigure({ maxConcurrent: limit.checked ? 'auto' : null })
}

function pause(shouldPause: boolean): void {
  isPaused = shouldPause
  write(find('#pause'), isPaused ? 'Resume' : 'Pause')
}

function start(): void {
  find<HTMLInputElement>('[value=healthy]').checked = true
  limit.checked = false
  simulation = new Simulation(settings())
  for (const [id, { breaker }] of Object.entries(simulation.lanes)) {
    // A screen reader hears of an outage's two ends, and not of every probe between them.
    breaker?.onStateChange(({ from, to }) => {
      if (from !== 'closed' && to !== 'closed') return
      write(find('#news'), `${find(`#${id}-name`).textContent} is ${to}.`)
    })
  }
  write(find('#hint'), FIRST_HINT)
  pause(false)
  applyControls()
}

function frame(): void {
  requestAnimationFrame(frame)
  const elapsed = performance.now() - lastFrame
  if (reducedMotion.matches && elapsed < LONGEST_FRAME / 2) return
  lastFrame += elapsed
  if (isPaused) return
  simulation.advance(Math.min(elapsed, LONGEST_FRAME), settings())
  draw(simulation, settings())
}

find('#controls').addEventListener('input', applyControls)
find('.choices').addEventListener('change', () => write(find('#hint'), HINTS[settings().condition]))
limit.addEventListener('change', applyLimit)
find('#pause').addEventListener('click', () => pause(!isPaused))
find('#restart').addEventListener('click', start)

addLanes()
start()
frame()
