/** Draws the simulation. The charts' x is the time since the left edge, and their y is calls. */

import { find, write } from './dom.js'
import { BAR, type Bar, OUTCOMES, type Spans, WINDOW } from './history.js'
import type { Lane, Simulation } from './simulation.js'
import type { Settings } from './traffic.js'
import { count, detail, title } from './words.js'

interface Scale {
  /** The time at the left edge. */
  since: number
  calls: number
  callers: number
}

export function addLanes(): void {
  for (const lane of document.querySelectorAll('.lane')) {
    lane.append(find<HTMLTemplateElement>('#lane').content.cloneNode(true))
  }
}

export function draw({ now, lanes, conditions }: Simulation, { rate, timeout }: Settings): void {
  const bars = Object.values(lanes).flatMap((lane) => lane.bars.all)
  const scale = {
    since: now - WINDOW,
    calls: Math.max(1, ...bars.map((bar) => height(bar, OUTCOMES))),
    // There is room for a hang before one comes, so that a healthy service looks idle.
    callers: Math.max((rate * timeout) / 1000, ...bars.map((bar) => bar.callers)),
  }
  drawBand(find('#conditions'), conditions, scale)
  for (const [id, lane] of Object.entries(lanes)) {
    const section = find(`#${id}`)
    drawCalls(find('.calls', section), lane.bars.all, scale)
    drawCallers(find('.callers', section), lane.bars.all, scale)
    drawBand(find('.band', section), lane.states, scale)
    writeFigures(section, lane)
    writeState(section, lane)
  }
}

function height(bar: Bar, outcomes: readonly (keyof Bar['calls'])[]): number {
  return outcomes.reduce((sum, outcome) => sum + bar.calls[outcome], 0)
}

function drawCalls(svg: Element, bars: Bar[], { since, calls }: Scale): void {
  svg.setAttribute('viewBox', `0 ${-calls} ${WINDOW} ${calls}`)
  for (const [index, outcome] of OUTCOMES.entries()) {
    const below = OUTCOMES.slice(0, index)
    const boxes = bars
      .filter((bar) => bar.calls[outcome] > 0)
      .map((bar) => box(bar.start - since, -height(bar, below), 0.8 * BAR, -bar.calls[outcome]))
    find(`.${outcome}`, svg).setAttribute('d', boxes.join(''))
  }
}

function drawCallers(svg: Element, bars: Bar[], { since, callers }: Scale): void {
  svg.setAttribute('viewBox', `0 0 ${WINDOW} ${callers}`)
  const boxes = bars.map((bar) => box(bar.start - since, 0, BAR, bar.callers))
  find('path', svg).setAttribute('d', boxes.join(''))
}

function box(x: number, y: number, width: number, height: number): string {
  return `M${x} ${y}h${width}v${height}h${-width}z`
}

function drawBand(band: Element, spans: Spans<string>, { since }: Scale): void {
  const parts = spans.all.map(({ value, start, end }) => {
    const part = document.createElement('div')
    part.dataset.state = value
    part.style.left = `${(100 * Math.max(0, start - since)) / WINDOW}%`
    part.style.right = `${100 - (100 * (end - since)) / WINDOW}%`
    part.appendChild(document.createElement('span')).textContent = title(value)
    return part
  })
  band.replaceChildren(...parts)
}

function writeFigures(section: Element, { totals, wasted }: Lane): void {
  write(find('[data-figure=answered]', section), totals.answered.toLocaleString('en'))
  write(find('[data-figure=lost]', section), totals.lost.toLocaleString('en'))
  write(
    find('[data-figure=wasted]', section),
    `${Math.round(wasted / 1000).toLocaleString('en')} s`,
  )
  write(find('.caption', section), `${count(totals.waiting, 'caller')} waiting`)
}

function writeState(section: HTMLElement, { breaker }: Lane): void {
  const stats = breaker?.stats()
  find('.now', section).dataset.state = stats?.state ?? 'none'
  write(find('.state', section), stats ? title(stats.state) : '')
  write(find('.detail', section), stats ? detail(stats) : 'Every call is sent.')
}
