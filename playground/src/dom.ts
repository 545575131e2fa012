export function find<Found extends Element = HTMLElement>(
  selector: string,
  within: ParentNode = document,
): Found {
  const found = within.querySelector<Found>(selector)
  if (!found) throw new Error(`the page has no ${selector}`)
  return found
}

/** Unchanged text is left alone, or a screen reader would read it out on every frame. */
export function write(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text
}
