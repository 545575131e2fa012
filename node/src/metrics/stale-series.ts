/**
 * OpenTelemetry's SDK exports every series that it has ever seen, counts each against its limit, and
 * has no public way to drop one. So this reaches into its tables; a meter without them is left alone.
 */

import type { Anything } from '../types.js'

export function dropSeries(instrument: Anything, names: Set<string>): void {
  for (const storage of instrument._metricStorages ?? []) {
    const { _deltaMetricStorage: delta, _temporalMetricStorage: temporal } = storage
    const reports: Anything[] = [...(temporal?._reportHistory?.values() ?? [])]
    const tables = [
      delta?._cumulativeMemoStorage,
      delta?._activeCollectionStorage,
      ...reports.map((report) => report.accumulations),
      ...[...(temporal?._unreportedAccumulations?.values() ?? [])].flat(),
    ]
    for (const table of tables) {
      for (const [hash, { name }] of table?._keyMap ?? []) {
        if (names.has(name) && table._valueMap?.delete(hash)) table._keyMap.delete(hash)
      }
    }
  }
}
